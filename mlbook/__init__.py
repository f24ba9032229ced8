"""Classical machine learning: the tested, fast code behind the book.

Import from the module of a subject, as in ``from mlbook.neighbors import KDTree``.
"""
