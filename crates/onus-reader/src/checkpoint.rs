//! `model.safetensors`: named tensors, read in one pass.

use std::collections::BTreeMap;
use std::io::{self, Read};

use half::slice::HalfFloatSliceExt;
use half::{bf16, f16};
use safetensors::Dtype;
use safetensors::tensor::{Metadata, TensorInfo};

const MAX_HEADER_BYTES: u64 = 16 << 20;
/// A tensor is read in pieces of this size, so that each is hashed and narrowed while it is in the CPU's cache.
const PIECE_BYTES: usize = 1 << 16;

/// The tensors that have not been taken yet. Each has its own buffer, which is freed once it is packed.
pub(crate) struct Checkpoint(BTreeMap<String, Stored>);

struct Stored {
    shape: Vec<usize>,
    values: Values,
}

/// A matrix is kept in half precision, which is finer than its bytes will be, and halves what the embeddings take.
enum Values {
    Vector(Vec<f32>),
    Matrix(Vec<f16>),
    Unsupported(Dtype),
}

/// A row-major matrix.
pub(crate) struct Tensor {
    pub(crate) rows: usize,
    pub(crate) columns: usize,
    values: Vec<f16>,
}

impl Checkpoint {
    /// Allocates no more than `length`, the size of the file, whatever its header claims.
    pub(crate) fn read(stream: &mut impl Read, length: u64) -> Result<Self, String> {
        let mut prefix = [0; 8];
        stream.read_exact(&mut prefix).map_err(|_| "it is too short to be a safetensors file")?;
        let header_length = u64::from_le_bytes(prefix);
        if header_length > MAX_HEADER_BYTES.min(length.saturating_sub(8)) {
            return Err("it does not start with a safetensors header (is it a Git LFS pointer?)".to_owned());
        }
        let mut header = vec![0; header_length as usize];
        stream.read_exact(&mut header).map_err(|error| error.to_string())?;
        // Parsing checks that the tensors lie end to end, and that each is as long as its shape says.
        let header: Metadata =
            serde_json::from_slice(&header).map_err(|error| format!("its header is damaged: {error}"))?;
        let described = (header.data_len() as u64).saturating_add(8 + header_length);
        if described != length {
            return Err(format!("it has {length} bytes, but its header describes {described}"));
        }
        let mut listed: Vec<_> = header.tensors().into_iter().collect();
        listed.sort_by_key(|(_, info)| info.data_offsets);
        let tensors = listed.into_iter().map(|(name, info)| {
            let values = Values::read(stream, info).map_err(|error| error.to_string())?;
            Ok((name, Stored { shape: info.shape.clone(), values }))
        });
        tensors.collect::<Result<_, String>>().map(Self)
    }

    /// Moves the tensors whose names start with `prefix` to a checkpoint of their own.
    pub(crate) fn split_off(&mut self, prefix: &str) -> Self {
        Self(self.0.extract_if(.., |name, _| name.starts_with(prefix)).collect())
    }

    pub(crate) fn take_vector(&mut self, name: &str, length: usize) -> Result<Vec<f32>, String> {
        match self.take(name, &[length])? {
            Values::Vector(values) => Ok(values),
            _ => Err(format!("tensor {name} is no vector")),
        }
    }

    pub(crate) fn take_matrix(&mut self, name: &str, rows: usize, columns: usize) -> Result<Tensor, String> {
        match self.take(name, &[rows, columns])? {
            Values::Matrix(values) => Ok(Tensor { rows, columns, values }),
            _ => Err(format!("tensor {name} is no matrix")),
        }
    }

    /// Refuses weights that were not taken: without them, the reader would run some other model.
    pub(crate) fn finish(self) -> Result<(), String> {
        // Transformers saves these two in some versions, and DeBERTa-v3 reads neither.
        let unused = ["deberta.embeddings.position_ids", "deberta.embeddings.position_embeddings.weight"];
        match self.0.keys().find(|name| !unused.contains(&name.as_str())) {
            Some(name) => Err(format!("tensor {name} has no place in the model that config.json describes")),
            None => Ok(()),
        }
    }

    fn take(&mut self, name: &str, shape: &[usize]) -> Result<Values, String> {
        let stored = self.0.remove(name).ok_or_else(|| format!("tensor {name} is missing"))?;
        if stored.shape != shape {
            return Err(format!(
                "tensor {name} has shape {:?}, but config.json implies {shape:?}",
                stored.shape
            ));
        }
        match stored.values {
            Values::Unsupported(other) => {
                Err(format!("tensor {name} is {other:?}, but the reader supports F32, F16 and BF16"))
            }
            values => Ok(values),
        }
    }
}

impl Values {
    fn read(stream: &mut impl Read, info: &TensorInfo) -> io::Result<Self> {
        let (length, count) = (info.data_offsets.1 - info.data_offsets.0, info.shape.iter().product());
        let mut values = match info.dtype {
            Dtype::F16 | Dtype::BF16 | Dtype::F32 if info.shape.len() == 2 => {
                Self::Matrix(Vec::with_capacity(count))
            }
            Dtype::F16 | Dtype::BF16 | Dtype::F32 => Self::Vector(Vec::with_capacity(count)),
            other => Self::Unsupported(other),
        };
        let (mut bytes, mut floats) = (Vec::new(), Vec::new());
        for done in (0..length).step_by(PIECE_BYTES) {
            bytes.resize(PIECE_BYTES.min(length - done), 0);
            stream.read_exact(&mut bytes)?;
            floats.clear();
            match info.dtype {
                Dtype::F16 => {
                    let halves: Vec<_> =
                        bytes.as_chunks().0.iter().map(|it| f16::from_le_bytes(*it)).collect();
                    floats = halves.to_f32_vec();
                }
                Dtype::BF16 => {
                    floats.extend(bytes.as_chunks().0.iter().map(|it| bf16::from_le_bytes(*it).to_f32()))
                }
                _ => floats.extend(bytes.as_chunks().0.iter().map(|it| f32::from_le_bytes(*it))),
            }
            match &mut values {
                Self::Vector(all) => all.extend(&floats),
                Self::Matrix(all) => {
                    let before = all.len();
                    all.resize(before + floats.len(), f16::ZERO);
                    all.split_at_mut(before).1.convert_from_f32_slice(&floats);
                }
                Self::Unsupported(_) => {}
            }
        }
        Ok(values)
    }
}

impl Tensor {
    /// One row, widened exactly.
    pub(crate) fn row(&self, row: usize) -> Vec<f32> {
        self.values.chunks_exact(self.columns).nth(row).unwrap_or_default().to_f32_vec()
    }
}
