"""Floods and waves on real terrain: where the water goes, how deep, and when."""

from typing import TYPE_CHECKING

from crestline.core.lazy_exports import build_lazy_getattr

if TYPE_CHECKING:
    from crestline.inundation.workflow.ensemble import run_ensemble as run_ensemble
    from crestline.inundation.workflow.ensemble_result import (
        InundationEnsemble as InundationEnsemble,
    )
    from crestline.inundation.workflow.forecast import predict_inundation as predict_inundation
    from crestline.inundation.workflow.forecast_result import (
        InundationForecast as InundationForecast,
    )
    from crestline.inundation.workflow.result import InundationResult as InundationResult
    from crestline.inundation.workflow.run import run_inundation as run_inundation
    from crestline.inundation.workflow.simulation import UnstableRunError as UnstableRunError
    from crestline.inundation.workflow.training import train_surrogate as train_surrogate
    from crestline.inundation.workflow.training_result import (
        SurrogateTraining as SurrogateTraining,
    )

_EXPORTS = {
    "InundationEnsemble": "crestline.inundation.workflow.ensemble_result",
    "InundationForecast": "crestline.inundation.workflow.forecast_result",
    "InundationResult": "crestline.inundation.workflow.result",
    "SurrogateTraining": "crestline.inundation.workflow.training_result",
    "UnstableRunError": "crestline.inundation.workflow.simulation",
    "predict_inundation": "crestline.inundation.workflow.forecast",
    "run_ensemble": "crestline.inundation.workflow.ensemble",
    "run_inundation": "crestline.inundation.workflow.run",
    "train_surrogate": "crestline.inundation.workflow.training",
}
__all__ = list(_EXPORTS)
__getattr__ = build_lazy_getattr(__name__, _EXPORTS)
