"""The PyTorch peers, each written as a careful user would. Usage: JOB ARGUMENT ...; prints its result."""

import functools
import statistics
import sys
import timeit
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from PIL import Image
from torch import nn


def median(work: Callable[[], object], repeats: int) -> float:
    return statistics.median(timeit.repeat(work, number=1, repeat=repeats + 1)[1:])


def cox_loss(path: str) -> float:
    from torchsurv.loss.cox import neg_partial_log_likelihood

    time, event, risk = (torch.from_numpy(np.load(path)[name]) for name in ("time", "event", "risk"))
    risk.requires_grad_()
    return median(lambda: neg_partial_log_likelihood(risk, event, time, "efron").backward(), 15)


def dense(features: int) -> list[nn.Module]:
    return [nn.Linear(features, 128), nn.ReLU(), nn.Linear(128, 32), nn.ReLU()]


def deepsurv(features: int) -> Any:
    import torchtuples
    from pycox.models import CoxPH

    return CoxPH(nn.Sequential(*dense(features), nn.Linear(32, 1)), torchtuples.optim.Adam(1e-3))


def arrays(table: pd.DataFrame, clinical: pd.DataFrame) -> tuple[np.ndarray, tuple[np.ndarray, ...]]:
    return table.to_numpy("float32"), tuple(
        clinical.loc[table.index, ["time", "event"]].to_numpy("float32").T
    )


def table_epoch(folder: str) -> float:
    x, y = arrays(
        *(pd.read_csv(Path(folder) / f"{name}.csv", index_col=0) for name in ("proteins", "clinical"))
    )
    return median(functools.partial(deepsurv(x.shape[1]).fit, x, y, len(x), 20, verbose=False), 5) / 20


def crossval(epochs: str, *files: str) -> float:
    """It validates every fifth epoch, as corrsurv does."""
    from lifelines.utils import concordance_index

    clinical, table, folds = (pd.read_csv(file, index_col=0) for file in files)
    scores = []
    for _, assigned in folds.items():
        for fold in assigned.unique():
            known = table.loc[assigned.index[assigned != fold]].sample(frac=1, random_state=0)
            scaled = (table - known.mean()) / known.std()
            parts = (
                known.index[len(known) // 5 :],
                known.index[: len(known) // 5],
                assigned.index[assigned == fold],
            )
            (x, y), validation, (test, (time, event)) = (arrays(scaled.loc[rows], clinical) for rows in parts)
            model, best = deepsurv(x.shape[1]), np.inf
            for _ in range(int(epochs) // 5):
                model.fit(x, y, len(x), 5, verbose=False)
                if (loss := model.score_in_batches(validation)["loss"]) < best:
                    best, weights = (
                        loss,
                        {name: value.clone() for name, value in model.net.state_dict().items()},
                    )
            model.net.load_state_dict(weights)
            scores.append(concordance_index(time, -model.predict(test)[:, 0], event))
    return float(np.mean(scores))


def cnn(size: int) -> nn.Module:
    first = [nn.Conv2d(3, 32, 7, 3), nn.ReLU(True), nn.MaxPool2d(2)]
    maps = nn.Sequential(
        *first, nn.Conv2d(32, 32, 5, 2), nn.ReLU(True), nn.Conv2d(32, 32, 3, 2), nn.ReLU(True)
    )
    flat = maps(torch.zeros(1, 3, size, size)).numel()
    return nn.Sequential(maps, nn.Flatten(), nn.Linear(flat, 32), nn.ReLU()).to(
        memory_format=torch.channels_last
    )


def scaled(pixels: torch.Tensor) -> torch.Tensor:
    return pixels.permute(0, 3, 1, 2).float().div_(64).sub_(2.5)


def descend(
    optimiser: torch.optim.Optimizer, risk: torch.Tensor, time: torch.Tensor, event: torch.Tensor
) -> None:
    order = time.argsort(descending=True)
    risk, event = risk[order, 0], event[order]
    optimiser.zero_grad()
    (((risk.logcumsumexp(0) - risk) * event).sum() / event.sum().clamp(min=1)).backward()
    optimiser.step()


def cnn_step(size: str, patches: str) -> float:
    model, count = nn.Sequential(cnn(int(size)), nn.Linear(32, 1)), int(patches)
    optimiser = torch.optim.Adam(model.parameters(), fused=True)
    pixels = torch.randint(255, (count, int(size), int(size), 3), dtype=torch.uint8)
    return median(lambda: descend(optimiser, model(scaled(pixels)), torch.rand(count), torch.ones(count)), 9)


class Patients(torch.utils.data.Dataset):
    def __init__(self, folder: Path) -> None:
        proteins, clinical = (
            pd.read_csv(folder / f"{name}.csv", index_col=0) for name in ("proteins", "clinical")
        )
        self.x, (self.time, self.event) = arrays(proteins, clinical)
        self.paths = [
            [folder / path for path in own]
            for _, own in pd.read_csv(folder / "patches.csv").groupby("patient_id").path
        ]

    def __len__(self) -> int:
        return len(self.x)

    def __getitem__(self, row: int) -> tuple:
        patches = [Image.open(path) for path in self.paths[row]]
        turns = np.random.default_rng().integers(8, size=len(patches))
        turned = [
            patch.transpose(int(turn)) if turn < 7 else patch
            for patch, turn in zip(patches, turns, strict=True)
        ]
        return np.stack(turned), self.x[row], self.time[row], self.event[row]


def pixel_epoch(folder: str, batch: str) -> float:
    """The faster of decoding in this process and in two workers."""
    patients = Patients(Path(folder))
    image, molecular = cnn(patients[0][0].shape[1]), nn.Sequential(*dense(patients.x.shape[1]))
    common = nn.Sequential(nn.Linear(64, 32), nn.ReLU(), nn.Linear(32, 1))
    optimiser = torch.optim.Adam(nn.ModuleList([image, molecular, common]).parameters(), fused=True)

    def epoch(loader: torch.utils.data.DataLoader) -> None:
        for pixels, x, time, event in loader:
            pooled = image(scaled(pixels.flatten(0, 1))).unflatten(0, pixels.shape[:2]).mean(1)
            descend(optimiser, common(torch.cat([pooled, molecular(x)], 1)), time, event)

    loaders = [
        torch.utils.data.DataLoader(
            patients, int(batch), True, num_workers=count, persistent_workers=count > 0
        )
        for count in (0, 2)
    ]
    return min(median(functools.partial(epoch, loader), 3) for loader in loaders)


if __name__ == "__main__":
    jobs = (cox_loss, table_epoch, crossval, cnn_step, pixel_epoch)
    print({job.__name__: job for job in jobs}[sys.argv[1]](*sys.argv[2:]))
