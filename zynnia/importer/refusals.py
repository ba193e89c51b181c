"""Why a node cannot be imported, and what its author can do about it."""

NORMALISATION = "use BatchNorm, which folds into the convolution, and fine-tune"
SEQUENCE = "the engine runs convolutional networks: end the network before this part with --outputs"
DYNAMIC = "it was quantised dynamically: compile the float model, or one quantised statically"
REMEDIES = {
    **dict.fromkeys(["InstanceNormalization", "GroupNormalization", "LayerNormalization", "LRN"], NORMALISATION),
    **dict.fromkeys(["RMSNormalization", "MeanVarianceNormalization"], NORMALISATION),
    **dict.fromkeys(["LSTM", "GRU", "RNN", "Attention", "Einsum", "MatMul"], SEQUENCE),
    **dict.fromkeys(["DynamicQuantizeLinear", "ConvInteger", "MatMulInteger"], DYNAMIC),
    **dict.fromkeys(["If", "Loop", "Scan"], "export with fixed sizes and no control flow"),
    "MaxUnpool": "use Resize or ConvTranspose, and fine-tune",
    "LpPool": "use AveragePool or MaxPool, and fine-tune",
    "DeformConv": "use a plain convolution, and fine-tune",
}
GENERAL_REMEDY = "build it from the operators in docs/operators.md"


class UnsupportedError(Exception):
    """One node's reason. The importer collects them all."""

    def __init__(self, reason: str, remedy: str = "") -> None:
        super().__init__(reason)
        self.remedy = remedy


class DamagedError(UnsupportedError):
    """The node is at fault wherever it runs."""
