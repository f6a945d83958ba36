"""The registry of methods. It imports none until it is asked for, so that `--help` can list them."""

import pkgutil
from typing import TYPE_CHECKING

from zsl_app.glap.settings import Choices, Settings
from zsl_common.errors import ZslError, quoted

if TYPE_CHECKING:
    from zsl_app.glap.methods.base import Method

METHODS = {
    "posterior": "zsl_app.glap.methods.posterior:POSTERIOR",
    "baseline": "zsl_app.glap.methods.generative:BASELINE",
    "glap1": "zsl_app.glap.methods.generative:GLAP1",
    "glap2": "zsl_app.glap.methods.generative:GLAP2",
    "glap3": "zsl_app.glap.methods.generative:GLAP3",
    "eszsl": "zsl_app.glap.methods.eszsl:ESZSL",
    "sje": "zsl_app.glap.methods.sje:SJE",
    "hap": "zsl_app.glap.methods.hap:HAP",
    "zslwua": "zsl_app.glap.methods.zslwua:ZSLWUA",
    "amp": "zsl_app.glap.methods.amp:AMP",
    "udica": "zsl_app.glap.methods.udica:UDICA",
    "pst": "zsl_app.glap.methods.pst:PST",
    "tmv": "zsl_app.glap.methods.tmv:TMV",
    "uda": "zsl_app.glap.methods.uda:UDA",
}


def find(name: str) -> "Method":
    if name not in METHODS:
        raise ZslError(f"There is no method {name!r}. Choose from {', '.join(METHODS)}.")
    return pkgutil.resolve_name(METHODS[name])


def settings_for(choices: Choices) -> Settings:
    """Valid settings, with the defaults for whatever is not chosen."""
    name = choices.get("method", Settings.method)
    method = find(name)
    settings = Settings(name, own=tuple(method.own_settings.items()))
    if unknown := choices.keys() - settings.as_dict().keys():
        raise ZslError(f"The method {name} has no setting {quoted(sorted(unknown))}. Correct it, or leave it out.")
    settings = settings.changed(**choices)
    if not method.generates and (settings.lam, settings.instances, settings.sigma) != (None, None, None):
        raise ZslError(f"Lambda, instances and sigma belong to the paper's methods, not {name}. Choose glap2.")
    return settings
