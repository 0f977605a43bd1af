//! The vectors of each instruction set, and the choice among them.

use core::arch::x86_64::*;
use core::ops::{Add, Mul, Neg, Range};
use core::sync::atomic::AtomicU8;
use core::sync::atomic::Ordering::Relaxed;

use super::block::{Operands, multiply};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Width {
    Sse = 1,
    /// With AVX2 and FMA.
    Avx = 2,
    Avx512 = 3,
}

impl Width {
    pub const ALL: [Width; 3] = [Width::Sse, Width::Avx, Width::Avx512];

    pub fn detect() -> Width {
        // A virtual machine takes microseconds to answer.
        static KNOWN: AtomicU8 = AtomicU8::new(0);
        if KNOWN.load(Relaxed) == 0 {
            KNOWN.store(Width::ask_processor() as u8, Relaxed);
        }
        Width::ALL.into_iter().find(|&width| width as u8 == KNOWN.load(Relaxed)).unwrap_or(Width::Sse)
    }

    fn ask_processor() -> Width {
        const FMA_XSAVE_AVX: u32 = 1 << 12 | 1 << 27 | 1 << 28;
        const AVX2: u32 = 1 << 5;
        const AVX512: u32 = 1 << 16;
        // The registers that the kernel saves for a thread.
        const YMM_STATE: u64 = 0x06;
        const ZMM_STATE: u64 = 0xe6;
        if __cpuid(0).eax < 7 || __cpuid(1).ecx & FMA_XSAVE_AVX != FMA_XSAVE_AVX {
            return Width::Sse;
        }
        // SAFETY: the processor has just said that the instruction is enabled.
        let (features, saved) = (__cpuid_count(7, 0).ebx, unsafe { _xgetbv(0) });
        let has = |feature: u32, state: u64| features & feature == feature && saved & state == state;
        match () {
            _ if has(AVX2 | AVX512, ZMM_STATE) => Width::Avx512,
            _ if has(AVX2, YMM_STATE) => Width::Avx,
            _ => Width::Sse,
        }
    }
}

pub trait Element: Copy + Default + Add<Output = Self> + Mul<Output = Self> + Neg<Output = Self> {
    fn from_bits(bits: u64) -> Self;

    /// # Safety
    ///
    /// As for [`multiply`], and the processor has this width.
    unsafe fn multiply(
        width: Width,
        operands: &Operands<Self>,
        rows: Range<i64>,
        columns: Range<i64>,
        buffer: *mut Self,
    );
}

/// All its functions need the instruction set of the vector, and pointers to as many elements as it has lanes.
pub trait Vector: Copy {
    type Lane: Element;
    const LANES: usize = size_of::<Self>() / size_of::<Self::Lane>();

    unsafe fn splat(value: Self::Lane) -> Self;
    unsafe fn add(self, other: Self) -> Self;
    unsafe fn mul(self, other: Self) -> Self;
    /// `self * factor + term`, rounded once. It needs FMA too.
    unsafe fn fused(self, factor: Self, term: Self) -> Self;
}

macro_rules! vector {
    ($vector:ty, $lane:ty, $splat:ident, $add:ident, $mul:ident, $fused:ident) => {
        impl Vector for $vector {
            type Lane = $lane;

            #[inline(always)]
            unsafe fn splat(value: $lane) -> Self {
                // SAFETY: the caller has the instruction set.
                unsafe { $splat(value) }
            }

            #[inline(always)]
            unsafe fn add(self, other: Self) -> Self {
                // SAFETY: the caller has the instruction set.
                unsafe { $add(self, other) }
            }

            #[inline(always)]
            unsafe fn mul(self, other: Self) -> Self {
                // SAFETY: the caller has the instruction set.
                unsafe { $mul(self, other) }
            }

            #[inline(always)]
            unsafe fn fused(self, factor: Self, term: Self) -> Self {
                // SAFETY: the caller has the instruction set.
                unsafe { $fused(self, factor, term) }
            }
        }
    };
}

vector!(__m128, f32, _mm_set1_ps, _mm_add_ps, _mm_mul_ps, _mm_fmadd_ps);
vector!(__m128d, f64, _mm_set1_pd, _mm_add_pd, _mm_mul_pd, _mm_fmadd_pd);
vector!(__m256, f32, _mm256_set1_ps, _mm256_add_ps, _mm256_mul_ps, _mm256_fmadd_ps);
vector!(__m256d, f64, _mm256_set1_pd, _mm256_add_pd, _mm256_mul_pd, _mm256_fmadd_pd);
vector!(__m512, f32, _mm512_set1_ps, _mm512_add_ps, _mm512_mul_ps, _mm512_fmadd_ps);
vector!(__m512d, f64, _mm512_set1_pd, _mm512_add_pd, _mm512_mul_pd, _mm512_fmadd_pd);

/// Each register tile fills the registers, but for a row of `b`, an element of `a`, and a product.
macro_rules! element {
    ($lane:ty, $sse:ty, $avx:ty, $avx512:ty) => {
        impl Element for $lane {
            fn from_bits(bits: u64) -> $lane {
                <$lane>::from_bits(bits as _)
            }

            unsafe fn multiply(
                width: Width,
                operands: &Operands<$lane>,
                rows: Range<i64>,
                columns: Range<i64>,
                buffer: *mut $lane,
            ) {
                #[target_feature(enable = "avx2,fma")]
                unsafe fn avx(
                    operands: &Operands<$lane>,
                    rows: Range<i64>,
                    columns: Range<i64>,
                    buffer: *mut $lane,
                ) {
                    // SAFETY: the caller's promise.
                    unsafe { multiply::<$avx, 6, 2>(operands, rows, columns, buffer) }
                }

                #[target_feature(enable = "avx512f")]
                unsafe fn avx512(
                    operands: &Operands<$lane>,
                    rows: Range<i64>,
                    columns: Range<i64>,
                    buffer: *mut $lane,
                ) {
                    // SAFETY: the caller's promise.
                    unsafe { multiply::<$avx512, 8, 3>(operands, rows, columns, buffer) }
                }

                // SAFETY: the caller's promise.
                unsafe {
                    match width {
                        Width::Sse => multiply::<$sse, 6, 2>(operands, rows, columns, buffer),
                        Width::Avx => avx(operands, rows, columns, buffer),
                        Width::Avx512 => avx512(operands, rows, columns, buffer),
                    }
                }
            }
        }
    };
}

element!(f32, __m128, __m256, __m512);
element!(f64, __m128d, __m256d, __m512d);
