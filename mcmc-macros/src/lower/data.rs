//! The fields of the user's struct.

use mcmc_core::expr::Interval;
use mcmc_core::ir::Kind;
use syn::{Error, GenericArgument, Ident, PathArguments, Result, Type};

/// Something that the model reads from Rust.
pub struct Field {
    pub origin: Origin,
    pub rank: usize,
    pub kind: Kind,
    pub bounds: Interval,
    pub is_optional: bool,
    pub is_ordinal: bool,
    pub is_read: bool,
}

pub enum Origin {
    Struct(Ident),
    Constant(syn::Path),
}

impl Field {
    pub fn of_struct(name: &Ident, ty: &Type) -> Result<Self> {
        let mut field = Self::new(Origin::Struct(name.clone()), 0);
        field.read_type(ty).map(|()| field).ok_or_else(|| {
            let allowed =
                "`f64`, `usize`, `u64`, `i64` or `bool`, an `Option` of one, or a `Vec` or array of these";
            Error::new_spanned(ty, format!("a data field is {allowed}"))
        })
    }

    /// A macro cannot see a constant's type. Taking it as an integer lets it stand anywhere, and
    /// the runtime refuses a fraction where a whole number is needed.
    pub fn of_constant(path: &syn::Path, rank: usize) -> Self {
        Self { is_read: true, ..Self::new(Origin::Constant(path.clone()), rank) }
    }

    /// The rank and the kind of a type that a function may return.
    pub fn shape_of(ty: &Type) -> Result<(usize, Kind)> {
        let mut field = Self::new(Origin::Struct(Ident::new("_", proc_macro2::Span::call_site())), 0);
        field.read_type(ty).filter(|()| !field.is_optional).map(|()| (field.rank, field.kind)).ok_or_else(
            || {
                Error::new_spanned(
                    ty,
                    "a function returns a number or a `bool`, or a `Vec` or array of these",
                )
            },
        )
    }

    fn new(origin: Origin, rank: usize) -> Self {
        Self {
            origin,
            rank,
            kind: Kind::Integer,
            bounds: Interval::REAL,
            is_optional: false,
            is_ordinal: false,
            is_read: false,
        }
    }

    pub fn name(&self) -> String {
        match &self.origin {
            Origin::Struct(name) => super::plain(name),
            Origin::Constant(path) => crate::syntax::text(path),
        }
    }

    pub fn is_constant(&self) -> bool {
        matches!(self.origin, Origin::Constant(_))
    }

    pub fn facts(&self) -> mcmc_core::ir::Field {
        let Self { rank, kind, bounds, is_optional, is_ordinal, .. } = *self;
        let is_constant = self.is_constant();
        mcmc_core::ir::Field { name: self.name(), rank, kind, bounds, is_optional, is_ordinal, is_constant }
    }

    fn read_type(&mut self, ty: &Type) -> Option<()> {
        let last = match ty {
            Type::Group(group) => return self.read_type(&group.elem),
            Type::Array(array) if !self.is_optional => {
                self.rank += 1;
                return self.read_type(&array.elem);
            }
            Type::Path(path) => path.path.segments.last()?,
            _ => return None,
        };
        let name = last.ident.to_string();
        if let PathArguments::AngleBracketed(generics) = &last.arguments {
            let Some(GenericArgument::Type(inner)) = generics.args.first() else { return None };
            match name.as_str() {
                "Vec" if !self.is_optional => self.rank += 1,
                "Option" if !self.is_optional => self.is_optional = true,
                _ => return None,
            }
            return self.read_type(inner);
        }
        (self.kind, self.bounds) = scalar_type(&name)?;
        Some(())
    }
}

/// The kind and the bounds of one of Rust's scalar types.
pub fn scalar_type(name: &str) -> Option<(Kind, Interval)> {
    Some(match name {
        "f64" | "f32" => (Kind::Real, Interval::REAL),
        "usize" | "u64" | "u32" | "u16" | "u8" => (Kind::Integer, Interval::NON_NEGATIVE),
        "isize" | "i64" | "i32" | "i16" | "i8" => (Kind::Integer, Interval::REAL),
        "bool" => (Kind::Bool, Interval::UNIT),
        _ => return None,
    })
}
