"""Finding table-function calls in SQL text. This layer knows nothing of trees."""
