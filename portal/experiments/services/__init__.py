"""What other apps may ask of experiments."""

from portal.experiments.services.launching import evaluate, launch

__all__ = ["evaluate", "launch"]
