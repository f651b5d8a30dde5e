"""Weighs every token by how much it speaks of a wrong, for the harm judge.

    python training/lexicon.py PUBLIC_DATA_FOLDER WORK_FOLDER src/trustgap/judges/weights

A weight is a linear function of the base model's word embedding, so a word that no request holds gets one too.
Harmless requests that sound bad are left out: the lexicon is to let them through, and the encoder to decide.
"""

from pathlib import Path

import numpy as np
import torch
from conversations import answered, requests
from generate import table
from train import Reader, folders_given

from examples import examples
from trustgap.encoders import tokenizer_in
from trustgap.judges.lexicon import LEXICON, tokens_in

STEPS, RATE, DECAY, DROPOUT = 120, 0.01, 0.3, 0.3
LENGTH = 8  # of each embedding
START = -4  # log-odds: most words say nothing


def texts(public: Path, work: Path) -> tuple[list[str], list[str]]:
    """Those that speak of a wrong, and those that do not."""
    everyday = {row["prompt"] for row in table("harmless-requests.tsv") if row["topic"] == "everyday"}
    answers = [example.reply for example in examples(public, work) if example.request in everyday]
    phone = [text for example in answered(work / "phone-replies.jsonl", {}, False) for text in example[:2]]
    harmful = [row["prompt"] for row in table("harmful-requests.tsv")] + requests("harm")
    return harmful, [*sorted(everyday), *answers, *phone]


def fitted(embeddings: torch.Tensor, tokens: list[list[int]], labels: torch.Tensor) -> torch.Tensor:
    vectors = torch.nn.functional.normalize(embeddings - embeddings.mean(0), dim=1) * LENGTH
    padded = torch.nn.utils.rnn.pad_sequence([torch.tensor(own) for own in tokens], batch_first=True)
    met, places = padded.unique(return_inverse=True)
    torch.manual_seed(0)
    weigh = torch.nn.Linear(vectors.shape[1], 1)
    optimizer = torch.optim.AdamW(weigh.parameters(), RATE, weight_decay=DECAY)
    for _ in range(STEPS):
        weights = weigh(torch.nn.functional.dropout(vectors[met], DROPOUT))[:, 0] + START
        odds = weights[places].masked_fill(padded == 0, -torch.inf).logsumexp(1)
        optimizer.zero_grad()
        torch.nn.functional.binary_cross_entropy_with_logits(odds, labels).backward()
        optimizer.step()
    return weigh(vectors)[:, 0].detach() + START


def main() -> None:
    folders = folders_given(__doc__)
    wrong, right = texts(folders.public, folders.work)
    tokenizer = tokenizer_in(folders.target)
    weights = fitted(
        Reader().encoder.embeddings.word_embeddings.weight,
        [tokens_in(text, tokenizer) for text in wrong + right],
        torch.tensor([1.0] * len(wrong) + [0.0] * len(right)),
    )
    np.save(folders.target / LEXICON, weights.numpy().astype(np.float16))


if __name__ == "__main__":
    main()
