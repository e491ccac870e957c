"""Samples from random Bayesian networks. A DAG is a matrix in which [u, v] is u → v."""

import numpy as np


def random_dag(variables: int, edges: int, rng: np.random.Generator, most_parents: int = 4) -> np.ndarray:
    dag, order = np.zeros((variables, variables), bool), rng.permutation(variables)
    for u, v in rng.permutation(np.column_stack(np.triu_indices(variables, 1))):
        if edges and dag[:, order[v]].sum() < most_parents:
            dag[order[u], order[v]], edges = True, edges - 1
    return dag


def _parents_first(dag: np.ndarray) -> list[int]:
    order: list[int] = []
    while len(order) < len(dag):
        order += [v for v in range(len(dag)) if v not in order and set(np.flatnonzero(dag[:, v])) <= set(order)]
    return order


def discrete_sample(dag: np.ndarray, rows: int, rng: np.random.Generator, levels: int | np.ndarray = 3) -> np.ndarray:
    """rows × variables of levels from 0, with each row of each probability table drawn from a flat Dirichlet."""
    counts, values = np.broadcast_to(levels, len(dag)), np.zeros((len(dag), rows), np.uint8)
    for v in _parents_first(dag):
        cell, parents = np.zeros(rows, np.intp), np.flatnonzero(dag[:, v])
        for u in parents:
            cell = cell * counts[u] + values[u]
        table, chance = rng.dirichlet(np.ones(counts[v]), counts[parents].prod()).cumsum(axis=1), rng.random(rows)
        for level in range(counts[v] - 1):
            values[v] += chance > table[cell, level]
    return values.T


def continuous_sample(dag: np.ndarray, rows: int, rng: np.random.Generator) -> np.ndarray:
    """rows × variables, log-normal: each log is a weighted sum of its parents' and noise, standardised."""
    logs = rng.standard_normal((len(dag), rows))
    for v in _parents_first(dag):
        parents = np.flatnonzero(dag[:, v])
        logs[v] += (rng.uniform(0.4, 0.9, len(parents)) * rng.choice([1, 1, -1], len(parents))) @ logs[parents]
        logs[v] /= logs[v].std()
    return np.exp(logs.T)


def distance(dag: np.ndarray, arrows: np.ndarray, other: np.ndarray, other_arrows: np.ndarray) -> int:
    """The structural Hamming distance between two CPDAGs, each given as a DAG and its compelled edges."""
    differs = ((dag | dag.T) & ~arrows.T) != ((other | other.T) & ~other_arrows.T)
    return int(np.triu(differs | differs.T).sum())
