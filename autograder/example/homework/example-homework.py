# %% [markdown]
# # Homework example
#
# **Checked now:** when you run a test cell, one case. **Checked later:** the grader compares your
# function with the solution on cases that you have not seen, and a person marks what you write.

# %%
student = ""  # empty means the id that you gave on the start page

# %% locked="load"
import numpy as np

from labproof.lesson import Marks, agrees_with_solution, expect

latencies = np.loadtxt("latencies.txt").tolist()

# %% [markdown]
# ## 1. One number for many runs (8 points)
#
# Write `summarise`. It gets a list of at least three latencies, and returns one number.

# %% [markdown] task="summary" variant="median"
# Return the **median**. Of an even number of latencies, that is the mean of the middle two.

# %% [markdown] task="summary" variant="trimmed"
# Return the **trimmed mean**: the mean of all but one fastest and one slowest latency.

# %% [markdown] task="summary" variant="warm"
# Return the **worst warm latency**: the largest one, leaving out the first in the list.

# %% [markdown] task="summary" variant="geometric"
# Return the **geometric mean**: the n-th root of the product of the n latencies.


# %% answer="summarise"
def summarise(latencies):
    ### BEGIN SOLUTION
    if summary == "median":
        return np.median(latencies)
    elif summary == "trimmed":
        return np.mean(sorted(latencies)[1:-1])
    elif summary == "warm":
        return max(latencies[1:])
    elif summary == "geometric":
        return np.exp(np.mean(np.log(latencies)))
    ### END SOLUTION


# %% test="test_summarise" points=8
marks = Marks(8)
with marks.part(0.5, "equal latencies", "return one number"):
    found = summarise([5.0, 5.0, 5.0])
    expect(abs(found - 5) < 1e-6, 5, found)


### BEGIN HIDDEN TESTS
def some_latencies(rng, size):
    return (rng.lognormal(3, 1, size + 2).round(1).tolist(),)


with marks.part(7.5, "generated latencies", "work through the failing case by hand"):
    agrees_with_solution(summarise, some_latencies)
### END HIDDEN TESTS
marks.score


# %% wrong="the plain mean" cell="summarise"
def summarise(latencies):
    return np.mean(latencies)


# %% wrong="keeps the first call" cell="summarise" variant="warm"
# - max(latencies[1:])
# + max(latencies)

# %% [markdown] locked="question"
# ## 2. Explain (2 points)
#
# Compare `summarise(latencies)` with the plain mean of `latencies`. Why do they differ?
#
# ### BEGIN MARK SCHEME
# - 1 point: gives both numbers.
# - 1 point: says how their summary treats the two slow requests.
# ### END MARK SCHEME

# %% [markdown] written="explanation" points=2
# Students get an empty cell here.
