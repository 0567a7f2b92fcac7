//! Checks, when the user's crate compiles, that a constant has as many indices as the model gives it.

macro_rules! ranks {
    ($($function:ident $trait:ident $message:literal $(of $inner:ident)?;)*) => {$(
        #[diagnostic::on_unimplemented(message = $message)]
        pub trait $trait {}

        /// Compiles only for a value of this rank.
        pub fn $function(_: &impl $trait) {}

        $(
            impl<T: $inner> $trait for Vec<T> {}
            impl<T: $inner> $trait for &[T] {}
            impl<T: $inner, const N: usize> $trait for [T; N] {}
        )?
    )*};
}

ranks! {
    has_rank_0 Rank0 "the model uses this constant as one number, but it is `{Self}`";
    has_rank_1 Rank1 "the model uses this constant as a vector, but it is `{Self}`" of Rank0;
    has_rank_2 Rank2 "the model uses this constant as a matrix, but it is `{Self}`" of Rank1;
    has_rank_3 Rank3 "the model gives this constant three indices, but it is `{Self}`" of Rank2;
}

#[diagnostic::do_not_recommend]
impl<T: crate::data::Number> Rank0 for T {}
