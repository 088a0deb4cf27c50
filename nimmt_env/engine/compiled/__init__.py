"""The hot paths of the base placement rules, compiled by numba. Imported only when used."""
