"""`labproof demo`, and its sample class."""

# All that the demo and its lab import beyond the light grader. They are checked for first, so that
# a missing one does not leave half a course behind.
NEEDED_PACKAGES = (
    "torch",
    "transformers",
    "huggingface_hub",
    "safetensors",
    "matplotlib",
    "papermill",
    "rich",
)
