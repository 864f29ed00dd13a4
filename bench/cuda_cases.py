"""Cases on data that is on the GPU already, beside plain PyTorch in true float32."""

from floors import Work, gram, product
from registry import Cases

CASES = Cases("torch")
case = CASES.titled


def _normal(rows, columns):
    import torch

    torch.backends.cuda.matmul.allow_tf32 = False
    torch.manual_seed(0)
    return torch, torch.randn(rows, columns, device="cuda")


@case(
    "KMeans, 5,000,000 x 64 float32, k=1000",
    Work(read=20 * 5e6 * 64 * 4, half=20 * 2 * 5e6 * 64 * 1000),
)
def kmeans(contender):
    torch, X = _normal(5_000_000, 64)
    X += 4 * torch.randn(200, 64, device="cuda")[torch.randint(200, (len(X),), device="cuda")]

    def with_torch():
        centers = X[:1000]
        for _ in range(20):
            offsets = centers.square().sum(1) / -2
            labels = torch.cat(
                [torch.addmm(offsets, part, centers.T).argmax(1) for part in X.split(500_000)]
            )
            sizes = torch.bincount(labels, minlength=1000).clamp(min=1)
            centers = torch.zeros_like(centers).index_add_(0, labels, X) / sizes[:, None]
        return centers.cpu().numpy()

    def with_hasten():
        from sklearn.cluster import KMeans

        return KMeans(1000, init=X[:1000], max_iter=20, tol=0).fit(X).cluster_centers_

    def mean_distance(centers):
        return torch.cdist(X[:100_000], torch.as_tensor(centers, device="cuda")).amin(1).mean()

    return with_torch if contender == "torch" else with_hasten, mean_distance


@case("PCA(20), 5,000,000 x 256 float32", gram(5e6, 256, 4))
def pca(contender):
    from sklearn.decomposition import PCA

    torch, X = _normal(5_000_000, 256)
    X *= torch.linspace(0.5, 2, 256, device="cuda")
    if contender == "torch":
        return lambda: torch.linalg.eigh(torch.cov(X.T)).eigenvalues[-20:].cpu(), sum
    return lambda: PCA(20).fit(X).explained_variance_, sum


def _regression():
    torch, X = _normal(10_000_000, 100)
    X[:, 1:] += 0.5 * X[:, :-1]
    X += torch.randn(100, device="cuda") / 4
    y = X @ torch.randn(100, device="cuda") / 5 + torch.randn(len(X), device="cuda")
    return torch, X, y


@case("Ridge, 10,000,000 x 100 float32", gram(1e7, 100, 4))
def ridge(contender):
    from sklearn.linear_model import Ridge

    torch, X, y = _regression()

    def with_torch():
        mean = X.mean(0)
        gram = X.T @ X - len(X) * mean.outer(mean) + torch.eye(100, device="cuda")
        sides = X.T @ (y - y.mean())
        return torch.cholesky_solve(sides[:, None], torch.linalg.cholesky(gram))[:, 0].cpu().numpy()

    def unexplained(w):
        return (y - X @ torch.as_tensor(w, device="cuda")).var() / y.var()

    return with_torch if contender == "torch" else lambda: Ridge().fit(X, y).coef_, unexplained


@case("LogisticRegression, 10,000,000 x 100 float32", product(1e7, 100, 4).times(10))
def logistic(contender):
    from sklearn.linear_model import LogisticRegression

    torch, X, y = _regression()
    y = (y > 0).float()

    def objective(w):
        loss = torch.nn.functional.binary_cross_entropy_with_logits(X @ w[:-1] + w[-1], y)
        return loss + w[:-1].square().sum() / (2 * len(X))

    def with_torch():
        w = torch.zeros(101, device="cuda", requires_grad=True)
        solver = torch.optim.LBFGS(
            [w], max_iter=100, tolerance_grad=1e-4, history_size=10, line_search_fn="strong_wolfe"
        )

        def closure():
            solver.zero_grad()
            value = objective(w)
            value.backward()
            return value

        solver.step(closure)
        return w.detach().cpu().tolist()

    def with_hasten():
        model = LogisticRegression().fit(X, y)
        return [*model.coef_[0].tolist(), *model.intercept_.tolist()]

    work = with_torch if contender == "torch" else with_hasten
    return work, lambda w: objective(torch.tensor(w, device="cuda"))
