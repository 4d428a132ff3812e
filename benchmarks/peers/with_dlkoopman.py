"""dlkoopman's TrajPred, for as long as koopmake took. Validation keeps its best weights, off the clock."""

import copy
import json
import time

import numpy as np
import torch
from choosing import HELD_OUT, validation_loss
from dlkoopman.config import Config
from dlkoopman.traj_pred import TrajPred, TrajPredDataHandler

# The best of four settings on the KS development set.
HIDDEN, BATCH, RATE, DECODER_WEIGHT = [128], 48, 5e-3, 0.1

torch.set_num_threads(1)
torch.manual_seed(0)
given = dict(np.load("inputs.npz"))
train, validation = given["train"][:-HELD_OUT], given["train"][-HELD_OUT:]
data = TrajPredDataHandler(train, cfg=Config(use_cuda=False, torch_compile_backend=None))
model = TrajPred(data, int(given["rank"]), HIDDEN)


def forecast(starts: np.ndarray) -> np.ndarray:
    """As predict_new, which would also write every forecast to its log."""
    with torch.no_grad():
        latent = model._evolve(model.ae.encoder(torch.as_tensor(starts) / data.Xscale))
        return data.Xscale * model.ae.decoder(latent).numpy()


spent, best, best_loss = 0.0, (model.ae, model.Knet), np.inf
while spent < given["seconds"]:
    began = time.process_time()
    # It has no schedule of its own, and a falling rate helps it.
    rate = RATE * (1 - spent / float(given["seconds"]))
    model.train_net(numepochs=1, batch_size=BATCH, lr=rate, decoder_loss_weight=DECODER_WEIGHT, clip_grad_norm=1.0)
    spent += time.process_time() - began
    if (loss := validation_loss(forecast(validation[:, 0]), validation)) < best_loss:
        best, best_loss = copy.deepcopy((model.ae, model.Knet)), loss
model.ae, model.Knet = best
np.save("forecast.npy", forecast(given["starts"]))
print(json.dumps({"seconds": spent}))
