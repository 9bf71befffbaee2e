"""Records what the publishers' own code gives for the zoo's trained models.

usage: PYTHONPATH=tools python tools/generate/make_zoo_results.py CORPUS
It needs PyTorch, Pillow and transformers, and writes tools/zoo/publishers.npz. It shares only the
photo and the texts with the zoo, so resizing and tokenising are checked too.
"""

import sys
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from PIL import Image
from zoo.publishers import NEW_TOKENS, PHOTO, PROMPT, REPOSITORIES, RESULTS, TEXTS


def logits(repository: str, photo: Any) -> Any:
    processor = transformers.AutoImageProcessor.from_pretrained(repository, backend="pil")
    model = transformers.AutoModelForImageClassification.from_pretrained(repository)
    result = model(**processor(photo, return_tensors="pt")).logits
    print(repository, "sees:", model.config.id2label[int(result.argmax())])
    return result


def embeddings(repository: str) -> Any:
    """The mean over the tokens, at unit length, as the model's card says."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(repository)
    tokens = tokenizer(TEXTS, padding=True, truncation=True, max_length=128, return_tensors="pt")
    states = transformers.AutoModel.from_pretrained(repository)(**tokens).last_hidden_state
    sums = (states * tokens["attention_mask"][..., None]).sum(dim=1)
    return sums / sums.norm(dim=1, keepdim=True)


def continuation(repository: str, count: int) -> Any:
    tokenizer = transformers.AutoTokenizer.from_pretrained(repository)
    model = transformers.AutoModelForCausalLM.from_pretrained(repository)
    prompt = tokenizer(PROMPT, return_tensors="pt")
    tokens = model.generate(**prompt, max_new_tokens=count, do_sample=False)
    result = tokens[:, prompt["input_ids"].shape[1] :]
    print(repository, "writes:", repr(tokenizer.decode(result[0])))
    return result


def main(corpus: str) -> None:
    photo = Image.open(Path(corpus, "assets", PHOTO)).convert("RGB")
    with torch.no_grad():
        results = {name: logits(REPOSITORIES[name], photo) for name in ("resnet-50", "vit-b16")}
        results["minilm"] = embeddings(REPOSITORIES["minilm"])
        tokens = continuation(REPOSITORIES["distilgpt2"], max(NEW_TOKENS.values()))
    results |= {name: tokens[:, :count] for name, count in NEW_TOKENS.items()}
    np.savez_compressed(RESULTS, **{name: result.numpy() for name, result in results.items()})


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1])
