declare module "outline:*" {
  const url: string;
  export default url;
}
