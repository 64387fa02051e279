"""Bytes and frames to plain tables, and back.

sources (bytes) -> formats, delimited, sql (a Table) -> meaning (roles) -> cells, times (values).
`columns.read_table` runs the whole chain.
"""
