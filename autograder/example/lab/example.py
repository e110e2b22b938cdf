# %% [markdown]
# # Lab example
#
# **Question.** How does a model turn scores into probabilities?
#
# **Time.** 10 minutes.

# %% tags=["parameters"]
student = ""  # empty means the id that you gave on the start page
backend = "auto"

# %%
from example_lab import LAB, drawn_input

from labproof.lesson import measure, whoami

who = whoami(student)

# %%
import numpy as np


def compute(scores):
    powers = np.exp(scores - scores.max(axis=1, keepdims=True))
    return powers / powers.sum(axis=1, keepdims=True)


# %% [markdown]
# ## Your proof
#
# Save this notebook with the block below in it, and hand it in beside the homework.

# %%
given = drawn_input(who)
outputs = compute(given)
timing = measure(lambda: compute(given))
print(LAB.prove(who, inputs={}, outputs=outputs, backend="cpu", measured=timing.for_proof()))
