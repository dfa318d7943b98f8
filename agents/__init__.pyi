from .base import Agent as Agent
from .base import TrainedAgent as TrainedAgent
from .loading import load as load
