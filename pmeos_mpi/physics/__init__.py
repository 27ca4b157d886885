"""Equations of state, stars, the f_peak relation and cosmology: arrays in, arrays out."""
