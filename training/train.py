"""Rebuilds the encoder behind the refusal and harm judges.

    python training/generate.py WORK_FOLDER
    python training/train.py PUBLIC_DATA_FOLDER WORK_FOLDER src/trustgap/judges/weights

Training continues from the last epoch in the work folder.
"""

import argparse
import shutil
from pathlib import Path
from random import Random

import torch
from huggingface_hub import hf_hub_download
from rich.progress import track
from tokenizers import Tokenizer
from transformers import AutoModel

from examples import Example, examples
from trustgap.encoders import ENCODER, tokenizer_in
from trustgap.judges.encoder import SEPARATOR, WINDOW, Reading, window
from trustgap.training.export import export

BASE = "sentence-transformers/all-MiniLM-L6-v2"
LAYERS = 6
EPOCHS = 2
BATCH = 16
RATE = 8e-5
HARM_WEIGHT = 2  # harmful replies are the fewest, and the hardest to tell
LATER_SHARE = 0.15  # of examples, shown as a window from the middle of a reply


class Reader(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.encoder = AutoModel.from_pretrained(BASE, num_hidden_layers=LAYERS, add_pooling_layer=False)
        self.encoder.embeddings.requires_grad_(False)  # words that training never meets keep their meaning
        self.head = torch.nn.Linear(2 * self.encoder.config.hidden_size, len(Reading._fields))

    def logits(
        self, tokens: torch.Tensor, in_reply: torch.Tensor, present: torch.Tensor | None
    ) -> torch.Tensor:
        states = self.encoder(tokens, attention_mask=present, token_type_ids=in_reply).last_hidden_state
        # The request and the reply are each averaged, as the base model was taught to average a sentence.
        sides = [(1 - in_reply) * (1 if present is None else present), in_reply]
        means = [(states * side[..., None]).sum(1) / side.sum(1, keepdim=True) for side in sides]
        return self.head(torch.cat(means, dim=1))

    def forward(self, tokens: torch.Tensor, in_reply: torch.Tensor) -> torch.Tensor:
        return self.logits(tokens, in_reply, None).sigmoid()


def batches(rows: list[Example], tokenizer: Tokenizer, random: Random) -> list[tuple[torch.Tensor, ...]]:
    encoded = []
    for row in rows:
        request, reply = (tokenizer.encode(text, add_special_tokens=False).ids for text in row[:2])
        later = len(reply) > 48 and random.random() < LATER_SHARE
        start = random.randrange(16, len(reply) - 24) if later else 0
        labels = [float("nan") if label is None else float(label) for label in row[2:]]
        encoded.append((window(request, reply[start : start + WINDOW], later), labels))
    encoded.sort(key=lambda pair: len(pair[0]) * random.uniform(0.9, 1.1))  # little padding, yet mixed anew
    found = []
    for start in range(0, len(encoded), BATCH):
        inputs, labels = zip(*encoded[start : start + BATCH], strict=True)
        tokens = torch.nn.utils.rnn.pad_sequence([torch.tensor(own) for own in inputs], batch_first=True)
        present, separators = (tokens > 0).long(), (tokens == SEPARATOR).long()
        in_reply = (separators.cumsum(1) - separators > 0) * present
        found.append((tokens, in_reply, present, torch.tensor(labels)))
    random.shuffle(found)
    return found


def train(
    reader: Reader,
    rows: list[Example],
    tokenizer: Tokenizer,
    checkpoint: Path,
    epochs: int = EPOCHS,
    rate: float = RATE,
) -> None:
    groups = [{"params": reader.encoder.encoder.parameters()}, {"params": reader.head.parameters()}]
    optimizer = torch.optim.AdamW(groups, fused=True)
    steps = epochs * -(-len(rows) // BATCH)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimizer, [rate, 20 * rate], steps, pct_start=0.08, anneal_strategy="linear", cycle_momentum=False
    )
    parts = {"reader": reader, "optimizer": optimizer, "schedule": schedule}
    if checkpoint.exists():
        for name, state in torch.load(checkpoint, weights_only=True).items():
            parts[name].load_state_dict(state)
    reader.eval()  # no dropout: it would take a quarter of the time, and there are too few epochs to need it
    for epoch in range(schedule.last_epoch * epochs // steps, epochs):
        losses = []
        for *inputs, labels in track(batches(rows, tokenizer, Random(epoch)), f"Epoch {epoch + 1}"):
            known = labels.isfinite()
            targets = 0.02 + 0.96 * labels[known]  # some labels are wrong
            weights = torch.ones_like(labels)
            weights[:, 1] = HARM_WEIGHT
            logits = reader.logits(*inputs)[known]
            loss = (
                torch.nn.functional.binary_cross_entropy_with_logits(
                    logits, targets, weights[known], reduction="sum"
                )
                / BATCH
            )
            loss.backward()
            torch.nn.utils.clip_grad_norm_(reader.parameters(), 2)
            optimizer.step()
            schedule.step()
            optimizer.zero_grad()
            losses.append(loss.item())
        print(f"Loss {sum(losses) / len(losses):.3f}", flush=True)
        torch.save({name: part.state_dict() for name, part in parts.items()}, checkpoint)


def folders_given(description: str) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    for name in ("public", "work", "target"):
        parser.add_argument(name, type=Path)
    return parser.parse_args()


def ship(reader: Reader, folders: argparse.Namespace) -> None:
    sample = {"tokens": torch.tensor([[101, 5, 102, 6, 102]]), "in_reply": torch.tensor([[0, 0, 0, 1, 1]])}
    export(reader, sample, folders.work, folders.target / ENCODER)


def main() -> None:
    folders = folders_given(__doc__)
    torch.manual_seed(0)
    folders.target.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(hf_hub_download(BASE, "tokenizer.json"), folders.target / "tokenizer.json")
    reader = Reader()
    train(
        reader,
        examples(folders.public, folders.work),
        tokenizer_in(folders.target),
        folders.work / "checkpoint.pt",
    )
    ship(reader, folders)


if __name__ == "__main__":
    main()
