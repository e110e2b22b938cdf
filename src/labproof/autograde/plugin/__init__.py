"""The classes that nbgrader itself calls, once `configure` has named them."""
