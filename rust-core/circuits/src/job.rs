//! What a request asks of a key. The servers see this much, and nothing of the data.

use keymoot::codec::{Decode, Encode, decode_via};
use keymoot::keys::Kind;
use keymoot::request::{Operation, Usage};
use keymoot::{Error, Result};

use crate::functions::{AesMode, Function, aes, hmac, kmac};
use crate::program::Program;
use crate::wire::Wire;

/// The longest message that can be tagged, in bytes.
pub const MAX_MESSAGE: usize = 4096;

#[derive(Debug, Clone, PartialEq, Eq, Encode, Decode)]
pub enum Task {
    /// So many blocks in, and as many out.
    EncryptBlocks(u32),
    DecryptBlocks(u32),
    /// Counter blocks in, and key stream out. The data never leaves the client.
    Ctr(u32),
    /// The messages in, one after another, and their tags out.
    Mac(Messages),
    /// The messages in, and then a tag for each. A byte out for each: 1 if its tag is right, or 0.
    Verify(Messages),
}

/// Sizes, in bytes.
#[derive(Debug, Clone, PartialEq, Eq, Encode, Decode)]
pub struct Messages {
    pub lengths: Vec<u32>,
    pub tag: u32,
}

/// A task that its function offers, within the limits of one request.
#[derive(Debug, Clone, PartialEq, Eq, Encode)]
pub struct Job {
    function: Function,
    task: Task,
}

impl TryFrom<(Function, Task)> for Job {
    type Error = Error;

    fn try_from((function, task): (Function, Task)) -> Result<Self> {
        let mode = match task {
            Task::EncryptBlocks(_) | Task::DecryptBlocks(_) => AesMode::Blocks,
            Task::Ctr(_) => AesMode::Ctr,
            Task::Mac(_) | Task::Verify(_) => AesMode::Cmac,
        };
        match function {
            Function::Aes(_, own) if own != mode => {
                let (own, mode) = (own.name(), mode.name());
                return Err(Error::invalid(format!(
                    "this needs an AES key of mode {mode}, and the key's is {own}"
                )));
            }
            Function::HmacSha256 | Function::Kmac128(_) if mode != AesMode::Cmac => {
                return Err(Error::invalid("this needs an AES key"));
            }
            _ => {}
        }
        let calls = match &task {
            Task::EncryptBlocks(n) | Task::DecryptBlocks(n) | Task::Ctr(n) => *n as usize,
            Task::Mac(messages) | Task::Verify(messages) => messages.calls(&function)?,
        };
        if calls == 0 {
            return Err(Error::invalid("the request is empty"));
        }
        Error::check_limit("the number of blocks in one request", calls, function.max_calls())?;
        Ok(Self { function, task })
    }
}
decode_via!(Job, (Function, Task));

impl Job {
    /// What a query would release from a key of this kind. A quota counts blocks, or messages.
    pub fn usage(&self, kind: Kind) -> Result<Usage> {
        if kind != self.function.kind() {
            return Err(Error::invalid(format!("this is not a request for a key of kind {}", kind.name())));
        }
        Ok(match &self.task {
            Task::EncryptBlocks(n) => Usage::new(Operation::BlockEncrypt, *n as usize),
            Task::DecryptBlocks(n) => Usage::new(Operation::BlockDecrypt, *n as usize),
            Task::Ctr(n) => Usage::new(Operation::Ctr, *n as usize),
            Task::Mac(messages) => Usage::new(Operation::Mac, messages.lengths.len()),
            Task::Verify(messages) => Usage::new(Operation::MacVerify, messages.lengths.len()),
        })
    }

    /// Takes the state and the client's input to the output. `key` is the function in the key's
    /// certificate: the client's word for it is not enough, or a key would serve in any mode.
    pub fn program(&self, key: &Function) -> Result<Program> {
        if *key != self.function {
            return Err(Error::invalid("the request is for a key with other parameters"));
        }
        Ok(Program::new(16 * key.elements(), self.input_bytes(), |p, state, input| match (&self.task, key) {
            (Task::EncryptBlocks(_) | Task::Ctr(_), Function::Aes(size, _)) => {
                aes::blocks(p, size.cipher(), state, input)
            }
            (Task::DecryptBlocks(_), Function::Aes(size, _)) => {
                aes::blocks(p, size.inverse_cipher(), state, input)
            }
            (Task::Mac(messages), _) => messages.tags(p, key, state, input),
            (Task::Verify(messages), _) => {
                let tags = messages.tags(p, key, state, input);
                let verdicts = p.equal(&tags, &input[input.len() - tags.len()..], 8 * messages.tag as usize);
                verdicts
                    .into_iter()
                    .flat_map(|verdict| [verdict].into_iter().chain([Wire::ZERO; 7]))
                    .collect()
            }
            _ => unreachable!("a job's function offers its task"),
        }))
    }

    pub fn input_bytes(&self) -> usize {
        match &self.task {
            Task::EncryptBlocks(n) | Task::DecryptBlocks(n) | Task::Ctr(n) => 16 * *n as usize,
            Task::Mac(messages) => messages.bytes(),
            Task::Verify(messages) => messages.bytes() + messages.tag_bytes(),
        }
    }

    pub fn output_bytes(&self) -> usize {
        match &self.task {
            Task::Mac(messages) => messages.tag_bytes(),
            Task::Verify(messages) => messages.lengths.len(),
            _ => self.input_bytes(),
        }
    }
}

impl Function {
    /// How many runs of its block cipher, compression function or permutation one request may take:
    /// room for the longest message, which is one to two million ANDs.
    pub fn max_calls(&self) -> usize {
        self.calls(MAX_MESSAGE, kmac::RATE)
    }

    /// How many of those runs a message takes.
    pub fn calls(&self, length: usize, tag: usize) -> usize {
        match self {
            Self::Aes(..) => length.div_ceil(16).max(1),
            Self::HmacSha256 => (length + 9).div_ceil(64) + 1,
            Self::Kmac128(_) => (length + if tag < 32 { 3 } else { 4 }).div_ceil(kmac::RATE),
        }
    }
}

impl Messages {
    fn calls(&self, function: &Function) -> Result<usize> {
        // A verifier of tags that are cut short would give a whole one away, a byte at a time. KMAC's
        // tags of different lengths are unrelated, so there it is enough that none can be guessed.
        let (fits, sizes) = match function {
            Function::Aes(..) => (self.tag == 16, "a CMAC tag has 16 bytes"),
            Function::HmacSha256 => (self.tag == 32, "an HMAC tag has 32 bytes"),
            Function::Kmac128(_) => {
                ((16..=kmac::RATE).contains(&(self.tag as usize)), "a KMAC tag has 16 to 168 bytes")
            }
        };
        if !fits {
            return Err(Error::invalid(sizes));
        }
        self.lengths.iter().try_fold(0usize, |calls, &length| {
            Error::check_limit("a message's length in bytes", length as usize, MAX_MESSAGE)?;
            Ok(calls.saturating_add(function.calls(length as usize, self.tag as usize)))
        })
    }

    fn bytes(&self) -> usize {
        self.lengths.iter().sum::<u32>() as usize
    }

    fn tag_bytes(&self) -> usize {
        self.lengths.len() * self.tag as usize
    }

    fn tags(&self, p: &mut Program, function: &Function, state: &[Wire], mut input: &[Wire]) -> Vec<Wire> {
        let next =
            |&length: &u32| input.split_off(..8 * length as usize).expect("the input holds every message");
        let messages: Vec<_> = self.lengths.iter().map(next).collect();
        match function {
            Function::Aes(size, _) => aes::cmac(p, *size, state, &messages),
            Function::HmacSha256 => hmac::tags(p, state, &messages),
            Function::Kmac128(_) => kmac::tags(p, state, &messages, self.tag as usize),
        }
    }
}
