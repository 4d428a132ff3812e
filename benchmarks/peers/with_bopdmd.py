"""PyDMD's optimised DMD, which is told the true rank."""

import json
import time

import numpy as np
from pydmd import BOPDMD

given = dict(np.load("inputs.npz"))
began = time.process_time()
dmd = BOPDMD(svd_rank=int(given["rank"])).fit(given["states"].T, given["times"])
seconds = time.process_time() - began
np.save("forecast.npy", dmd.forecast(given["later"]).real.T)
print(json.dumps({"seconds": seconds, "rates": [dmd.eigs.real.tolist(), dmd.eigs.imag.tolist()]}))
