"""The numbers behind each figure, shared by `plot` and the report. Only `draw` uses matplotlib."""
