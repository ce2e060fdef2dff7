"""Fit models of learning to people's choices and ratings. Begin reading at ``fitting.py``."""

from mrl.behaviour import simulation
from mrl.behaviour.fits import read_fits
from mrl.behaviour.models.model import Model, Parameter, Trial

__all__ = ["Model", "Parameter", "Trial", "read_fits", "simulation"]
