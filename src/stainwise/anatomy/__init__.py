"""Cells in their anatomy: areas found from cell types, and the join of cells to regions."""
