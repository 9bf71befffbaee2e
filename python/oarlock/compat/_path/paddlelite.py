"""Stands in for paddlelite in a process whose parent has installed Oarlock's stand-ins."""

from oarlock.compat._finder import take_over

take_over(__name__)
