//! 384-bit integers as blst stores them, and their sums and differences.

/// An integer below 2³⁸⁴, least significant word first.
///
/// On wasm32 blst declares it as twelve 32-bit words, so it is aligned only to 4 bytes.
#[derive(Clone, Copy, Default)]
#[cfg_attr(test, derive(Debug, PartialEq))]
#[repr(C, packed(4))]
pub struct Words(pub [u64; 6]);

/// The prime of BLS12-381's base field. It has 381 bits, so 9p < 2³⁸⁴.
pub const P: Words = Words([
    0xb9fe_ffff_ffff_aaab,
    0x1eab_fffe_b153_ffff,
    0x6730_d2a0_f6b0_f624,
    0x6477_4b84_f385_12bf,
    0x4b1b_a7b6_434b_acd7,
    0x1a01_11ea_397f_e69a,
]);

/// 2p.
pub const TWO_P: Words = add(&P, &P);

/// a + b mod 2³⁸⁴.
#[inline(always)]
pub const fn add(a: &Words, b: &Words) -> Words {
    overflowing_add(a, b).0
}

/// a − b mod 2³⁸⁴.
#[inline(always)]
pub fn sub(a: &Words, b: &Words) -> Words {
    overflowing_sub(a, b).0
}

/// a + b mod 2³⁸⁴, and whether it wrapped.
#[inline(always)]
pub const fn overflowing_add(&Words(a): &Words, &Words(b): &Words) -> (Words, bool) {
    let mut sum = [0; 6];
    let mut carry = false;
    unroll!(for i in words {
        let (partial, overflow) = a[i].overflowing_add(b[i]);
        sum[i] = partial.wrapping_add(carry as u64);
        carry = overflow | (sum[i] < partial);
    });
    (Words(sum), carry)
}

/// a − b mod 2³⁸⁴, and whether it wrapped.
#[inline(always)]
pub fn overflowing_sub(&Words(a): &Words, &Words(b): &Words) -> (Words, bool) {
    let mut difference = [0; 6];
    let mut borrow = false;
    unroll!(for i in words {
        let (partial, underflow) = a[i].overflowing_sub(b[i]);
        difference[i] = partial.wrapping_sub(borrow as u64);
        borrow = underflow | (partial < borrow as u64);
    });
    (Words(difference), borrow)
}

/// a + p mod 2³⁸⁴ if the condition holds, and otherwise a.
#[inline(always)]
pub fn add_p_if(condition: bool, a: &Words) -> Words {
    let mask = mask(condition);
    add(a, &Words(P.0.map(|word| word & mask)))
}

/// a if the condition holds, and otherwise b.
#[inline(always)]
pub fn choose(condition: bool, &Words(a): &Words, &Words(mut b): &Words) -> Words {
    let mask = mask(condition);
    unroll!(for i in words {
        b[i] ^= (a[i] ^ b[i]) & mask;
    });
    Words(b)
}

/// All ones if the condition holds, and otherwise zero.
///
/// The volatile read hides from LLVM that these are the only two values. Knowing it, LLVM would turn
/// the masking back into a `select`.
#[inline(always)]
pub fn mask(condition: bool) -> u64 {
    static ZERO: u64 = 0;
    // SAFETY: a static is aligned, initialised and always readable.
    let zero = unsafe { (&raw const ZERO).read_volatile() };
    zero.wrapping_sub(u64::from(condition))
}
