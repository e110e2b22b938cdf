"""JupyterLab reads this when `labproof lab` starts it."""

c = get_config()  # type: ignore[name-defined]  # noqa: F821
# "Add a homework" sends its file to the kernel as one message, and the usual limit is 10 MiB.
c.ServerApp.tornado_settings.update({"websocket_max_message_size": 200 * 2**20})
