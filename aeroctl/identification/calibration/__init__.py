"""Fits the arm's geometry and the markers' delay to where a marker on the tip was seen."""
