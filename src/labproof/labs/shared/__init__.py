"""Parts that several labs use. Heavy libraries are imported only when they are called."""
