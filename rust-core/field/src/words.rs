//! 384-bit integers as blst stores them, and their sums and differences.

/// An integer below 2³⁸⁴, least significant word first.
pub type Words = [u64; 6];

/// The prime of BLS12-381's base field. It has 381 bits, so 9p < 2³⁸⁴.
pub const P: Words = [
    0xb9fe_ffff_ffff_aaab,
    0x1eab_fffe_b153_ffff,
    0x6730_d2a0_f6b0_f624,
    0x6477_4b84_f385_12bf,
    0x4b1b_a7b6_434b_acd7,
    0x1a01_11ea_397f_e69a,
];

/// a + b mod 2³⁸⁴.
#[inline(always)]
pub fn add(a: &Words, b: &Words) -> Words {
    let mut sum = [0; 6];
    let mut carry = false;
    for i in 0..6 {
        let (partial, overflow) = a[i].overflowing_add(b[i]);
        sum[i] = partial.wrapping_add(u64::from(carry));
        carry = overflow | (sum[i] < partial);
    }
    sum
}

/// a − b mod 2³⁸⁴.
#[inline(always)]
pub fn sub(a: &Words, b: &Words) -> Words {
    let mut difference = [0; 6];
    let mut borrow = false;
    for i in 0..6 {
        let (partial, underflow) = a[i].overflowing_sub(b[i]);
        difference[i] = partial.wrapping_sub(u64::from(borrow));
        borrow = underflow | (partial < u64::from(borrow));
    }
    difference
}

/// a mod p, for a two's-complement a in [−p, p).
#[inline(always)]
pub fn lift(a: &Words) -> Words {
    let negative = sign_mask(a[5] as i64);
    add(a, &P.map(|word| word & negative))
}

/// All ones if `x` is negative, and otherwise zero.
///
/// The volatile read hides from LLVM that these are the only two values. Knowing it, LLVM would turn
/// the masking back into a `select`.
#[inline(always)]
pub fn sign_mask(x: i64) -> u64 {
    static ZERO: u64 = 0;
    // SAFETY: a static is aligned, initialised and always readable.
    (x >> 63) as u64 ^ unsafe { (&raw const ZERO).read_volatile() }
}
