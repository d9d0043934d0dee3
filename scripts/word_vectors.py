"""Make ctxchat/rules/vectors.npz, the word vectors that the detector's network reads.

python -m scripts.word_vectors      needs the `train` extra, and downloads the model below

The table does not depend on the cases. After making it anew, train the network again.
"""

from collections import Counter, defaultdict

import numpy as np
import torch
from transformers import AutoModel, AutoTokenizer, PreTrainedModel, PreTrainedTokenizerBase
from wordfreq import top_n_list

from ctxchat.rules.phrasing import fold
from ctxchat.rules.vectors import LEVELS, MARKS, VECTORS, WIDTH, WORD_START

MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
SHARES = {"en": 6, "de": 1, "es": 1, "fr": 1, "pt": 1, "ru": 1, "zh": 1, "ja": 1}
ROWS = 48_000

Tokens = tuple[int, ...]


def vocabulary(tokenizer: PreTrainedTokenizerBase) -> dict[str, Tokens]:
    """The commonest words and parts of words, folded, with the model's tokens."""
    use: dict[str, Counter[Tokens]] = defaultdict(Counter)
    for language, share in SHARES.items():
        unspaced = language in ("zh", "ja")
        words = [word for word in top_n_list(language, 60_000) if word.replace("'", "").isalpha()]
        encoded = tokenizer(words, add_special_tokens=False)["input_ids"]
        for rank, (word, tokens) in enumerate(zip(words, encoded, strict=True)):
            if tokenizer.unk_token_id in tokens or (unspaced and word.isascii()):
                continue
            often = share / (rank + 20)
            for part, token in zip(tokenizer.convert_ids_to_tokens(tokens), tokens, strict=True):
                if name := fold(part.lstrip(WORD_START) if unspaced else part):
                    use[name][token,] += often
            if len(tokens) > 1 and not unspaced:
                use[WORD_START + fold(word)][tuple(tokens)] += often * 0.6
    marks = {mark: (tokenizer.convert_tokens_to_ids(mark),) for mark in MARKS.values()}
    common = sorted(use, key=lambda name: -use[name].total())[: ROWS - len(marks) - 1]
    unknown = {tokenizer.unk_token: (tokenizer.unk_token_id,)}
    return unknown | marks | {name: use[name].most_common(1)[0][0] for name in common}


@torch.no_grad()
def meanings(model: PreTrainedModel, entries: list[Tokens]) -> list[np.ndarray]:
    """What goes into the model for each entry, and what comes out. Together they do better than either."""
    inputs = model.get_input_embeddings().weight
    outputs = torch.zeros(len(entries), model.config.hidden_size)
    for length in set(map(len, entries)):
        alike = torch.tensor([at for at, tokens in enumerate(entries) if len(tokens) == length])
        for batch in alike.split(512):
            framed = torch.tensor([[0, *entries[at], 2] for at in batch])  # between <s> and </s>
            outputs[batch] = model(framed).last_hidden_state.mean(1)
    return [torch.stack([inputs[list(tokens)].mean(0) for tokens in entries]).numpy(), outputs.numpy()]


def packed(views: list[np.ndarray]) -> np.ndarray:
    """The main components, half whitened, at two bits each. Training adds more noise than this rounding."""
    centred = [view - view.mean(0) for view in views]
    table = np.hstack([view / np.linalg.norm(view, axis=1, keepdims=True) for view in centred])
    weighted = table / np.sqrt(np.arange(len(table)) + 200)[:, None]  # common words count for more
    spread, axes = np.linalg.eigh(weighted.T @ weighted)
    table = table @ axes[:, -WIDTH:] / spread[-WIDTH:] ** 0.25
    # A random rotation evens out the columns, so that the same four levels suit them all.
    table = table @ np.linalg.qr(np.random.default_rng(0).normal(size=(WIDTH, WIDTH)))[0]
    levels = np.digitize(table / table.std(), (LEVELS[1:] + LEVELS[:-1]) / 2)
    return (levels.reshape(len(table), -1, 4) << [0, 2, 4, 6]).sum(2).astype(np.uint8)


def main() -> None:
    entries = vocabulary(AutoTokenizer.from_pretrained(MODEL))
    table = packed(meanings(AutoModel.from_pretrained(MODEL).eval(), list(entries.values())))
    np.savez(VECTORS, names=np.frombuffer("\n".join(entries).encode(), np.uint8), table=table)


if __name__ == "__main__":
    main()
