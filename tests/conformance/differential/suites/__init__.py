"""Each suite is a module with a function `cases` that yields recipes."""
