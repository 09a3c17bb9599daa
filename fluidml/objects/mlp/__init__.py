"""What `mlpregressor` and `mlpclassifier` share."""
