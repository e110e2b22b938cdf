"""Reading the stock output of GroqFlow, schedulers and other tools. All pure functions."""
