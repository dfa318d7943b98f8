"""Judge recorded traces, and say why."""

from stl_gym.workflows.checking.judgement import Judgement, Violation
from stl_gym.workflows.checking.judging import check
from stl_gym.workflows.checking.report import Report, check_all

__all__ = ["Judgement", "Report", "Violation", "check", "check_all"]
