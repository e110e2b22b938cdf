"""The operating system and the Python environment: processes, ports, files and packages."""
