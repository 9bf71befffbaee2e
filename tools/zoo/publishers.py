"""The trained models' sources, their texts, and the results of their publishers' own code.

tools/generate/make_zoo_results.py records those results with the package transformers.
"""

from pathlib import Path

import numpy as np

from .catalogue import Array
from .compare import error_of

RESULTS = Path(__file__).with_name("publishers.npz")

REPOSITORIES = {
    "resnet-50": "microsoft/resnet-50",
    "vit-b16": "google/vit-base-patch16-224",
    "minilm": "sentence-transformers/all-MiniLM-L6-v2",
    "distilgpt2": "distilbert/distilgpt2",
}
PHOTO = "tabby_cat.jpg"
# The tokenizer cuts or pads each to 128 tokens, so the mask matters.
TEXTS = [
    "The ferry left the harbour a little after six, when the fog had lifted from the river and the"
    " first fishing boats were coming home. Most of the passengers stayed below with their coffee,"
    " but a few stood at the rail to watch the town slip away. An old man explained to his"
    " granddaughter how the crossing had once been made in open boats, with four people at the"
    " oars and a fifth to bail, and how it could take half a day against the tide. She listened"
    " politely, counted the gulls that followed the stern, and asked whether there would be"
    " anything to eat on the other side of the water.",
    "How long did it take to row across the river?",
]
PROMPT = "The history of the rowing boat begins on the rivers of ancient Egypt, where"
NEW_TOKENS = {"distilgpt2": 32, "distilgpt2-320": 320}


def error(name: str, output: Array) -> float | None:
    """It is None for a model without such a result."""
    with np.load(RESULTS) as results:
        return error_of(output, results[name]) if name in results else None
