# %% [markdown]
# # Running models on accelerators
#
# Give your id, and do the labs in order. Each ends in a **proof** for its homework.

# %%
from labproof.student.start_page import show_progress

show_progress()

# %% [markdown]
# **Hand in** saves your files, takes the proof from the lab, and runs the checks that you can see.
# Then it sends the homework to your course, or gives you the file to upload. You can hand in again.
# A score in the table is a link to your feedback.
#
# If you see no buttons above, choose **Run ▸ Run All Cells**.
