"""The second stage of the judges' encoder: one gentler epoch on conversations.py, from train.py's checkpoint.

python training/adapt.py PUBLIC_DATA_FOLDER WORK_FOLDER src/trustgap/judges/weights
"""

import torch
import train
from conversations import conversations

from trustgap.encoders import tokenizer_in

EPOCHS, RATE = 1, 7e-5
KEPT_LAYERS = 2  # the lowest stay as they are, which saves a fifth of the time


def main() -> None:
    folders = train.folders_given(__doc__)
    reader = train.Reader()
    reader.load_state_dict(torch.load(folders.work / "checkpoint.pt", weights_only=True)["reader"])
    reader.encoder.encoder.layer[:KEPT_LAYERS].requires_grad_(False)
    rows = conversations(folders.public, folders.work)
    train.train(reader, rows, tokenizer_in(folders.target), folders.work / "adapted.pt", EPOCHS, RATE)
    train.ship(reader, folders)


if __name__ == "__main__":
    main()
