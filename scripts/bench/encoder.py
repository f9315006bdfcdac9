#!/usr/bin/env python3
"""Times examples/encoder beside eager PyTorch, and checks that the embeddings agree to 1e-4.

The model has MiniLM's shape and random weights, in float32. The batches are of 1 and 32 sentences
of 128 tokens, some of which are padding. A time runs from ids on the host to embeddings on the
host. The sides take turns for some rounds, and the median of all passes but the first few counts.

The peer "transformers" is BertModel, which also saves the checkpoint. The peer "torch" is the same
model in plain calls of PyTorch, for a machine that lacks transformers.

The ratio is the fastest peer's time over ours, so above 1 is ahead.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import timeit
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

os.environ["HF_HUB_OFFLINE"] = "1"

import numpy as np
import torch
from torch.nn import functional

from resting import let_threads_rest

HIDDEN, INNER, HEADS, LAYERS, WORDS, POSITIONS, EPSILON = 384, 1536, 12, 6, 30522, 512, 1e-12
CONFIG: dict[str, Any] = {
    "hidden_size": HIDDEN,
    "intermediate_size": INNER,
    "num_attention_heads": HEADS,
    "num_hidden_layers": LAYERS,
    "vocab_size": WORDS,
    "max_position_embeddings": POSITIONS,
    "layer_norm_eps": EPSILON,
}
TOLERANCE = 1e-4


class Size(NamedTuple):
    length: int  # Of a sentence.
    passes: dict[int, int]  # In a round, by the number of sentences.
    warm_up: int  # Passes before those.
    rounds: int


SIZES = {
    "tiny": Size(12, {3: 1}, 0, 1),
    "cpu": Size(128, {1: 30, 32: 3}, 2, 3),
    "gpu": Size(128, {1: 200, 32: 50}, 20, 2),
}

Weights = dict[str, torch.Tensor]

# A model returns the last states of some ids, given which of them are not padding.
Model = Callable[[torch.Tensor, torch.Tensor], torch.Tensor]


def random_weights() -> Weights:
    """Every bias and gain is random too, so that a model which leaves one out is wrong."""
    weights = {}

    def add(name: str, shape: tuple[int, ...], mean: float = 0, biased: bool = True) -> None:
        weights[f"{name}.weight"] = mean + 0.05 * torch.randn(shape)
        if biased:
            weights[f"{name}.bias"] = 0.05 * torch.randn(shape[0])

    for name, rows in (("word", WORDS), ("position", POSITIONS), ("token_type", 2)):
        add(f"embeddings.{name}_embeddings", (rows, HIDDEN), biased=False)
    add("embeddings.LayerNorm", (HIDDEN,), 1)
    for layer in (f"encoder.layer.{i}" for i in range(LAYERS)):
        for part in ("self.query", "self.key", "self.value", "output.dense"):
            add(f"{layer}.attention.{part}", (HIDDEN, HIDDEN))
        add(f"{layer}.attention.output.LayerNorm", (HIDDEN,), 1)
        add(f"{layer}.intermediate.dense", (INNER, HIDDEN))
        add(f"{layer}.output.dense", (HIDDEN, INNER))
        add(f"{layer}.output.LayerNorm", (HIDDEN,), 1)
    return weights


def save_checkpoint(weights: Weights, folder: Path) -> None:
    """Writes what save_pretrained would, without needing a package for it."""
    header, end = {}, 0
    for name, w in weights.items():
        header[name] = {"dtype": "F32", "shape": list(w.shape), "data_offsets": [end, end + w.nbytes]}
        end += w.nbytes
    text = json.dumps(header).encode()
    cells = [w.numpy().tobytes() for w in weights.values()]
    (folder / "model.safetensors").write_bytes(b"".join([len(text).to_bytes(8, "little"), text, *cells]))
    (folder / "config.json").write_text(json.dumps(CONFIG))


def plain_bert(weights: Weights, ids: torch.Tensor, is_token: torch.Tensor) -> torch.Tensor:
    sentences, length = ids.shape

    def linear(name: str, x: torch.Tensor) -> torch.Tensor:
        return functional.linear(x, weights[f"{name}.weight"], weights[f"{name}.bias"])

    def norm(name: str, x: torch.Tensor) -> torch.Tensor:
        gain, bias = weights[f"{name}.weight"], weights[f"{name}.bias"]
        return functional.layer_norm(x, (HIDDEN,), gain, bias, EPSILON)

    def heads(name: str, x: torch.Tensor) -> torch.Tensor:
        return linear(name, x).view(sentences, length, HEADS, -1).transpose(1, 2)

    x = functional.embedding(ids, weights["embeddings.word_embeddings.weight"])
    x = x + weights["embeddings.token_type_embeddings.weight"][0]
    x = norm("embeddings.LayerNorm", x + weights["embeddings.position_embeddings.weight"][:length])
    mask = torch.where(is_token, 0.0, -torch.inf)[:, None, None, :]
    for layer in (f"encoder.layer.{i}" for i in range(LAYERS)):
        q, k, v = (heads(f"{layer}.attention.self.{part}", x) for part in ("query", "key", "value"))
        attended = functional.scaled_dot_product_attention(q, k, v, mask).transpose(1, 2).reshape(x.shape)
        mixed = linear(f"{layer}.attention.output.dense", attended)
        x = norm(f"{layer}.attention.output.LayerNorm", mixed + x)
        inner = functional.gelu(linear(f"{layer}.intermediate.dense", x))
        x = norm(f"{layer}.output.LayerNorm", linear(f"{layer}.output.dense", inner) + x)
    return x


def load_peer(name: str, weights: Weights, device: str, folder: Path) -> Model:
    if name == "torch":
        return partial(plain_bert, {key: w.to(device) for key, w in weights.items()})
    if name == "transformers":
        import transformers

        transformers.logging.disable_progress_bar()
        model = transformers.BertModel(transformers.BertConfig(**CONFIG), add_pooling_layer=False)
        model.load_state_dict(weights)
        model.save_pretrained(folder)
        model.eval().to(device)
        return lambda ids, is_token: model(ids, attention_mask=is_token).last_hidden_state
    sys.exit(f"unknown peer {name!r}")


def embed(model: Model, device: str, host_ids: np.ndarray) -> np.ndarray:
    with torch.inference_mode():
        ids = torch.from_numpy(host_ids).to(device)
        is_token = ids != 0
        total = (model(ids, is_token) * is_token[..., None]).sum(1)
        embeddings: np.ndarray = (total / is_token.sum(1, keepdim=True)).cpu().numpy()
        return embeddings


def run_ours(binary: str, device: str, folder: Path, passes: int) -> tuple[list[float], np.ndarray]:
    """Returns the seconds of each pass, and the embeddings."""
    files = [f"-model={folder}", f"-ids={folder}/ids.npy", f"-out={folder}/out.npy"]
    let_threads_rest()
    words = subprocess.check_output([binary, f"-device={device}", f"-repeat={passes}", *files]).split()
    return [float(w) / 1e3 for w in words[::2]], np.load(folder / "out.npy")


def padded_ids(sentences: int, length: int) -> np.ndarray:
    rng = np.random.default_rng()
    ids = rng.integers(1, WORDS, (sentences, length))
    ids[np.arange(length) >= rng.integers(length // 2, length, (sentences, 1))] = 0
    return ids


def main() -> int:
    p = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    p.add_argument("--binary", default="bin/encoder")
    p.add_argument("--device", action="append", help="passed to the binary; may be repeated (default: host)")
    p.add_argument("--size", choices=SIZES, default="cpu", help="gpu also puts PyTorch on the GPU")
    p.add_argument("--peers", default="transformers,torch", help="some of these; the first is the reference")
    args = p.parse_args()
    size, peer_device = SIZES[args.size], "cuda" if args.size == "gpu" else "cpu"
    weights = random_weights()
    wrong = False
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        save_checkpoint(weights, folder)
        peers = {peer: load_peer(peer, weights, peer_device, folder) for peer in args.peers.split(",")}
        for sentences, passes in size.passes.items():
            ids = padded_ids(sentences, size.length)
            np.save(folder / "ids.npy", ids)
            answers = {peer: embed(model, peer_device, ids) for peer, model in peers.items()}
            times: dict[str, list[float]] = defaultdict(list)
            for _ in range(size.rounds):
                for peer, model in peers.items():
                    call = partial(embed, model, peer_device, ids)
                    times[peer] += timeit.repeat(call, number=1, repeat=size.warm_up + passes)[-passes:]
                for device in args.device or ["host"]:
                    who = f"ours/{device}"
                    seconds, answers[who] = run_ours(args.binary, device, folder, size.warm_up + passes)
                    times[who] += seconds[-passes:]
            best = min(median(times[peer]) for peer in peers)
            cells = [f"{who} {median(seconds) * 1e3:.2f}" for who, seconds in times.items()]
            cells += [f"ratio {best / median(times[who]):.3g}" for who in times if who not in peers]
            expected, *others = answers.values()
            difference = np.abs(np.stack(others) - expected).max()
            cells.append(f"largest difference {difference:.1e}")
            if not difference <= TOLERANCE:
                cells.append("WRONG")
                wrong = True
            print(f"{sentences:2} x {size.length} tokens, ms:", "  ".join(cells), flush=True)
    return int(wrong)


if __name__ == "__main__":
    sys.exit(main())
