"""Fit models of learning to people's choices and ratings."""

from mrl.behaviour import participants
from mrl.behaviour.models.model import Model, Parameter, Trial
from mrl.behaviour.tables.results import read_fits

__all__ = ["Model", "Parameter", "Trial", "participants", "read_fits"]
