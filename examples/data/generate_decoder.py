"""Trains a tiny language model to recite one sentence, and writes it beside this file. It needs PyTorch.

It has the inputs and outputs that Hugging Face's Optimum gives a decoder, and its tokens are ASCII codes.
"""

from pathlib import Path

import torch
from torch import Tensor, nn

TEXT = "A cache keeps the keys and values of the tokens so far."
WIDTH, HEADS, POSITIONS = 16, 2, 64


class Reciter(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.tokens, self.positions = nn.Embedding(128, WIDTH), nn.Embedding(POSITIONS, WIDTH)
        self.projection, self.head = nn.Linear(WIDTH, 3 * WIDTH), nn.Linear(WIDTH, 128)

    def forward(self, ids: Tensor, positions: Tensor, past_key: Tensor, past_value: Tensor) -> tuple[Tensor, ...]:
        x = self.tokens(ids) + self.positions(positions)
        query, key, value = (
            part.reshape(ids.shape[0], ids.shape[1], HEADS, -1).transpose(1, 2)
            for part in self.projection(x).split(WIDTH, -1)
        )
        key, value = torch.cat([past_key, key], 2), torch.cat([past_value, value], 2)
        seen = torch.arange(key.shape[2]) <= positions[:, None, :, None]
        scores = query @ key.transpose(2, 3) + torch.where(seen, 0.0, torch.finfo(torch.float32).min)
        mixed = (scores.softmax(-1) @ value).transpose(1, 2).flatten(2)
        return self.head(x + mixed), key, value


if __name__ == "__main__":
    torch.manual_seed(0)
    model = Reciter()
    optimizer = torch.optim.Adam(model.parameters(), 0.02)
    codes = torch.tensor([list(TEXT.encode())])
    nothing = torch.zeros(1, HEADS, 0, WIDTH // HEADS)
    inputs = (codes[:, :-1], torch.arange(len(TEXT) - 1)[None], nothing, nothing)
    for _ in range(300):
        optimizer.zero_grad()
        nn.functional.cross_entropy(model(*inputs)[0][0], codes[0, 1:]).backward()
        optimizer.step()

    names = ["input_ids", "position_ids", "past_key_values.0.key", "past_key_values.0.value"]
    results = ["logits", "present.0.key", "present.0.value"]
    axes = {name: {0: "batch", 1: "length"} for name in (*names[:2], results[0])}
    axes |= {name: {0: "batch", 2: "past"} for name in names[2:]}
    axes |= {name: {0: "batch", 2: "total"} for name in results[1:]}
    past = torch.zeros(1, HEADS, 3, WIDTH // HEADS)
    torch.onnx.export(
        model,
        (*inputs[:2], past, past.clone()),
        Path(__file__).parent / "reciter.onnx",
        input_names=names,
        output_names=results,
        dynamic_axes=axes,
        dynamo=False,
    )
