# NVIDIA's Triton, with what Singable's Python models import. From the repository's root:
#   docker build -f helm/docker/triton.Dockerfile -t singable-triton:0.1.0 .
# It serves every target, and holds no models. Give both Dockerfiles the same TRITON_IMAGE.

ARG TRITON_IMAGE=nvcr.io/nvidia/tritonserver:26.09-py3
FROM ${TRITON_IMAGE}

# With no dependencies, so that NumPy stays the one that Triton's Python backend was built for.
RUN --mount=source=constraints.txt,target=/constraints.txt \
    pip install --no-cache-dir --break-system-packages --no-deps \
        --constraint /constraints.txt onnxruntime tokenizers \
    && python3 -c "import onnxruntime, tokenizers" \
    && useradd --uid 10001 --user-group --create-home singable
USER 10001:10001
