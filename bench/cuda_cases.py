"""Cases on data that is on the GPU already, beside plain PyTorch in true float32."""

CONTENDERS = ["torch", "hasten"]


def _normal(rows, columns):
    import torch

    torch.backends.cuda.matmul.allow_tf32 = False
    torch.manual_seed(0)
    return torch, torch.randn(rows, columns, device="cuda")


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


def pca(contender):
    from sklearn.decomposition import PCA

    torch, X = _normal(5_000_000, 256)
    X *= torch.linspace(0.5, 2, 256, device="cuda")
    if contender == "torch":
        return lambda: torch.linalg.eigh(torch.cov(X.T)).eigenvalues[-20:].cpu(), sum
    return lambda: PCA(20).fit(X).explained_variance_, sum


CASES = {
    "kmeans": ("KMeans, 5,000,000 x 64 float32, k=1000", kmeans),
    "pca": ("PCA(20), 5,000,000 x 256 float32", pca),
}
