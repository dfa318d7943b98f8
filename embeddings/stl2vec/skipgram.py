"""Skip-gram (Mikolov et al., arXiv 1301.3781): a vector for each word, from which a softmax predicts its contexts."""

import numpy as np

from stl_gym.embeddings.stl2vec.contexts import softmax
from stl_gym.optim.adam import Adam
from stl_gym.progress import Progress

_RIDGE = 1e-4  # makes the best vector unique and finite


def train_skipgram(
    counts: np.ndarray,
    size: int,
    epochs: int,
    batch: int,
    learning_rate: float,
    generator: np.random.Generator,
    progress: Progress,
) -> tuple[np.ndarray, np.ndarray]:
    """Minimise the cross-entropy on ``counts`` ``(words, contexts)`` by Adam, with ``batch`` words a step.

    Returns the word vectors ``(words, size)`` and the output matrix ``(size, contexts)``.
    """
    counts = (counts / max(counts.sum(axis=1).mean(), 1e-30)).astype(np.float32)
    totals = counts.sum(axis=1, keepdims=True)
    words = 0.1 * generator.standard_normal((len(counts), size), np.float32)
    outputs = 0.1 * generator.standard_normal((size, counts.shape[1]), np.float32)
    word_adam, output_adam = Adam(words), Adam(outputs)
    for epoch in range(epochs):
        rate = learning_rate * (1 - epoch / epochs)
        for rows in np.array_split(generator.permutation(len(counts)), -(-len(counts) // batch)):
            residual = counts[rows] - totals[rows] * softmax(words[rows] @ outputs)
            by_words = np.zeros_like(words)
            by_words[rows] = residual @ outputs.T
            outputs += rate * output_adam.direction(words[rows].T @ residual)
            words += rate * word_adam.direction(by_words)
        progress("Embedding", epoch + 1, epochs)
    return words, outputs


def fit_vectors(contexts: np.ndarray, outputs: np.ndarray) -> np.ndarray:
    """The best vector for each row of context probabilities, with the output matrix fixed.

    The problem is convex, so Newton's method finds the same vector whichever rows are fitted with it.

    ``contexts`` is ``(rows, contexts)``, ``outputs`` is ``(size, contexts)``, and the result ``(rows, size)``.
    """
    outputs, size = outputs.astype(float), len(outputs)
    products = (outputs[:, None] * outputs).reshape(size * size, -1).T
    vectors, wanted = np.zeros((len(contexts), size)), contexts @ outputs.T
    moving = np.arange(len(contexts))
    for _ in range(200):
        predicted = softmax(vectors[moving] @ outputs)
        mean = predicted @ outputs.T
        hessian = (predicted @ products).reshape(-1, size, size) - mean[:, :, None] * mean[:, None]
        gradient = wanted[moving] - mean - _RIDGE * vectors[moving]
        step = np.linalg.solve(hessian + _RIDGE * np.eye(size), gradient[..., None])[..., 0]
        # Far from the optimum the quadratic model fails, so no step may shift the logits by much.
        shift = np.ptp(step @ outputs, axis=1)
        vectors[moving] += step / np.maximum(shift / 4, 1)[:, None]
        moving = moving[shift > 1e-6]
        if not len(moving):
            break
    return vectors
