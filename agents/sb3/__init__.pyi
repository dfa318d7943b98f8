from .vec_env import StlVecEnv as StlVecEnv
