"""The estimators and functions that Hasten covers. Reading this imports none of them."""

from typing import NamedTuple


class Entry(NamedTuple):
    module: str
    """Where scikit-learn defines it."""
    adapter: str

    @property
    def family(self) -> str:
        """The public module's last name, which is the same under `sklearn` and `hasten`."""
        return self.module.split(".")[1]


_HIST_BOOSTING = "sklearn.ensemble._hist_gradient_boosting.gradient_boosting"
CATALOG = {
    "KMeans": Entry("sklearn.cluster._kmeans", "kmeans"),
    "MiniBatchKMeans": Entry("sklearn.cluster._kmeans", "mini_batch_kmeans"),
    "DBSCAN": Entry("sklearn.cluster._dbscan", "dbscan"),
    "HDBSCAN": Entry("sklearn.cluster._hdbscan.hdbscan", "hdbscan"),
    "GaussianMixture": Entry("sklearn.mixture._gaussian_mixture", "gaussian_mixture"),
    "TSNE": Entry("sklearn.manifold._t_sne", "tsne"),
    "PCA": Entry("sklearn.decomposition._pca", "pca"),
    "IncrementalPCA": Entry("sklearn.decomposition._incremental_pca", "incremental_pca"),
    "TruncatedSVD": Entry("sklearn.decomposition._truncated_svd", "truncated_svd"),
    "EmpiricalCovariance": Entry(
        "sklearn.covariance._empirical_covariance", "empirical_covariance"
    ),
    "StandardScaler": Entry("sklearn.preprocessing._data", "standard_scaler"),
    "MinMaxScaler": Entry("sklearn.preprocessing._data", "min_max_scaler"),
    "MaxAbsScaler": Entry("sklearn.preprocessing._data", "max_abs_scaler"),
    "RobustScaler": Entry("sklearn.preprocessing._data", "robust_scaler"),
    "Normalizer": Entry("sklearn.preprocessing._data", "normalizer"),
    "HistGradientBoostingClassifier": Entry(_HIST_BOOSTING, "hist_boosting_classifier"),
    "HistGradientBoostingRegressor": Entry(_HIST_BOOSTING, "hist_boosting_regressor"),
    "DecisionTreeClassifier": Entry("sklearn.tree._classes", "decision_tree"),
    "DecisionTreeRegressor": Entry("sklearn.tree._classes", "decision_tree"),
    "ExtraTreeClassifier": Entry("sklearn.tree._classes", "decision_tree"),
    "ExtraTreeRegressor": Entry("sklearn.tree._classes", "decision_tree"),
    "ExtraTreesClassifier": Entry("sklearn.ensemble._forest", "forest"),
    "ExtraTreesRegressor": Entry("sklearn.ensemble._forest", "forest"),
    "RandomForestClassifier": Entry("sklearn.ensemble._forest", "forest"),
    "RandomForestRegressor": Entry("sklearn.ensemble._forest", "forest"),
    "IsolationForest": Entry("sklearn.ensemble._iforest", "isolation_forest"),
    "LinearRegression": Entry("sklearn.linear_model._base", "linear_regression"),
    "Ridge": Entry("sklearn.linear_model._ridge", "ridge"),
    "RidgeClassifier": Entry("sklearn.linear_model._ridge", "ridge_classifier"),
    "RidgeCV": Entry("sklearn.linear_model._ridge", "ridge_cv"),
    "Lasso": Entry("sklearn.linear_model._coordinate_descent", "elastic_net"),
    "ElasticNet": Entry("sklearn.linear_model._coordinate_descent", "elastic_net"),
    "LassoCV": Entry("sklearn.linear_model._coordinate_descent", "elastic_net_cv"),
    "ElasticNetCV": Entry("sklearn.linear_model._coordinate_descent", "elastic_net_cv"),
    "LogisticRegression": Entry("sklearn.linear_model._logistic", "logistic_regression"),
    "LogisticRegressionCV": Entry("sklearn.linear_model._logistic", "logistic_regression_cv"),
    "GaussianNB": Entry("sklearn.naive_bayes", "gaussian_nb"),
    "MultinomialNB": Entry("sklearn.naive_bayes", "multinomial_nb"),
    "ComplementNB": Entry("sklearn.naive_bayes", "complement_nb"),
    "BernoulliNB": Entry("sklearn.naive_bayes", "bernoulli_nb"),
    "CategoricalNB": Entry("sklearn.naive_bayes", "categorical_nb"),
    "NearestNeighbors": Entry("sklearn.neighbors._unsupervised", "nearest_neighbors"),
    "KNeighborsTransformer": Entry("sklearn.neighbors._graph", "k_neighbors_transformer"),
    "LocalOutlierFactor": Entry("sklearn.neighbors._lof", "local_outlier_factor"),
    "KNeighborsClassifier": Entry("sklearn.neighbors._classification", "k_neighbors_classifier"),
    "KNeighborsRegressor": Entry("sklearn.neighbors._regression", "k_neighbors_regressor"),
    "RadiusNeighborsClassifier": Entry(
        "sklearn.neighbors._classification", "radius_neighbors_classifier"
    ),
    "RadiusNeighborsRegressor": Entry(
        "sklearn.neighbors._regression", "radius_neighbors_regressor"
    ),
    "SVC": Entry("sklearn.svm._classes", "svc"),
    "NuSVC": Entry("sklearn.svm._classes", "svc"),
    "SVR": Entry("sklearn.svm._classes", "svr"),
    "NuSVR": Entry("sklearn.svm._classes", "svr"),
    "OneClassSVM": Entry("sklearn.svm._classes", "one_class_svm"),
    "LinearSVC": Entry("sklearn.svm._classes", "linear_svc"),
    "LinearSVR": Entry("sklearn.svm._classes", "linear_svr"),
    "DummyRegressor": Entry("sklearn.dummy", "dummy_regressor"),
}
FUNCTIONS = {
    "lasso_path": Entry("sklearn.linear_model._coordinate_descent", "paths"),
    "enet_path": Entry("sklearn.linear_model._coordinate_descent", "paths"),
    "pairwise_distances": Entry("sklearn.metrics.pairwise", "pairwise"),
    "pairwise_distances_argmin": Entry("sklearn.metrics.pairwise", "pairwise"),
    "pairwise_distances_argmin_min": Entry("sklearn.metrics.pairwise", "pairwise"),
    "roc_auc_score": Entry("sklearn.metrics._ranking", "roc_auc"),
    "train_test_split": Entry("sklearn.model_selection._split", "train_test_split"),
}
FINITENESS = "assert_all_finite"
COVERED = CATALOG | FUNCTIONS | {FINITENESS: Entry("sklearn.utils.validation", "")}
