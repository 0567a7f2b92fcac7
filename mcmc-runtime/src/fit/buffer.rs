//! Memory for draws.

use memmap2::MmapMut;
use std::ops::{Deref, DerefMut};

/// The bytes of a huge page. A run that fills fresh small pages spends up to a fifth of its time on faults.
const HUGE_PAGE: usize = 1 << 21;

pub enum Buffer {
    Heap(Vec<f64>),
    /// With how many numbers it holds.
    Mapped(MmapMut, usize),
}

impl Buffer {
    /// Nothing if there is not the memory.
    pub fn zeroed(count: usize) -> Option<Self> {
        let bytes = count.checked_mul(size_of::<f64>())?;
        if bytes < HUGE_PAGE / 8 {
            return Some(Self::Heap(vec![0.0; count]));
        }
        let map = MmapMut::map_anon(bytes.checked_next_multiple_of(HUGE_PAGE)?).ok()?;
        // It is only advice, and the memory serves without it.
        #[cfg(target_os = "linux")]
        let _ = map.advise(memmap2::Advice::HugePage);
        Some(Self::Mapped(map, count))
    }
}

impl Clone for Buffer {
    fn clone(&self) -> Self {
        Self::Heap(self.to_vec())
    }
}

impl Deref for Buffer {
    type Target = [f64];

    fn deref(&self) -> &[f64] {
        match self {
            Self::Heap(values) => values,
            Self::Mapped(map, count) => &bytemuck::cast_slice(map)[..*count],
        }
    }
}

impl DerefMut for Buffer {
    fn deref_mut(&mut self) -> &mut [f64] {
        match self {
            Self::Heap(values) => values,
            Self::Mapped(map, count) => &mut bytemuck::cast_slice_mut(map)[..*count],
        }
    }
}
